# The pipeline, from top to bottom. A stage's stamp holds the params, code and library versions that it
# uses, so it reruns when one of those or of its input files changes. You may add stages of your own.
stages:
  check:
    desc: Check params.yaml, and stamp each stage
    cmd: foldwise stage check
    always_changed: true
    params:
      - params.yaml:
    outs:
      - data/interim/stamps: {cache: false}

  ingest:
    desc: Read the table, type its columns and hold it to the contract
    cmd: foldwise stage ingest
    deps: [data/interim/stamps/ingest.json, "${data.path}"]
    outs: [data/interim/table.parquet, data/interim/schema]

  split:
    desc: Plan the test rows and the folds, and check the data
    cmd: foldwise stage split
    deps: [data/interim/stamps/split.json, data/interim/table.parquet, data/interim/schema]
    outs: [data/processed/plan, data/processed/training_set, reports/checks.json]

  tune:
    foreach: ${families}
    do:
      desc: Search one family's features and hyperparameters by cross-validation
      cmd: foldwise stage tune ${key}
      deps: ["data/interim/stamps/tune-${key}.json", data/processed/training_set]
      outs: ["models/tuned/${key}"]

  train:
    desc: Weight the best trials, and calibrate them
    cmd: foldwise stage train
    deps:
      - data/interim/stamps/train.json
      - data/interim/table.parquet
      - data/interim/schema
      - data/processed/plan
      - data/processed/training_set
      - models/tuned
    outs: [models/candidate, data/processed/validation]

  evaluate:
    desc: Score the model once on the test rows, and rank the trials
    cmd: foldwise stage evaluate
    deps:
      - data/interim/stamps/evaluate.json
      - data/interim/table.parquet
      - data/interim/schema
      - data/processed/plan
      - data/processed/training_set
      - data/processed/validation
      - models/tuned
      - models/candidate
    outs:
      - reports/evaluation.json
      - reports/leaderboard.csv
      - reports/predictions.parquet
      - reports/thresholds.csv
      - reports/worst_rows.csv
      - reports/plots
    metrics:
      - reports/metrics.json: {cache: false}

  persist:
    desc: Swap the evaluated model into models/final
    cmd: foldwise stage persist
    deps:
      - data/interim/stamps/persist.json
      - data/interim/table.parquet
      - data/interim/schema
      - data/processed/plan
      - models/candidate
      - reports/metrics.json
    outs:
      - models/final: {persist: true}

  explain:
    desc: Measure which columns matter, and how
    cmd: foldwise stage explain
    deps:
      - data/interim/stamps/explain.json
      - data/processed/training_set
      - data/processed/validation
      - models/tuned
      - models/candidate
    outs: [reports/importance.csv, reports/explanation.json]

  report:
    desc: Draw the charts, and write the page and the model card
    cmd: foldwise stage report
    deps:
      - data/interim/stamps/report.json
      - data/processed/training_set
      - reports/checks.json
      - reports/evaluation.json
      - reports/explanation.json
      - models/final
    outs: [reports/index.html, reports/charts, reports/model_card.md]

  track:
    desc: Log the run to MLflow, unless it is there already
    cmd: foldwise stage track
    always_changed: true
    deps: [reports/index.html, models/final]

plots:
  - reports/plots/families.csv: {template: bar_horizontal, x: score, y: family, title: Each family's score}
  - reports/plots/trials.csv: {x: rank, y: score, title: Every trial's score}
  - reports/plots/calibration.csv: {x: predicted, y: observed, title: Observed against predicted}
