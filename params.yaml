# Edit, then run `dvc repro`. Every key is listed in foldwise's docs/params.md.
data:
  path: data/raw/credit.csv  # CSV, TSV, Parquet, Excel or JSON Lines; a file or a folder of parts
  target: Status             # the column to predict
  task: auto                 # binary, multiclass or regression
  positive: auto             # the label that counts as "yes"
  weight: null               # a column of row weights
  ignore: []                 # columns to keep out of the model
  columns: {}                # the contract, such as  Age: {type: number, min: 18, nullable: false}
  related: {}                # other tables, such as  orders: {path: orders.csv, key: customer, time: date}
split:
  test_size: 0.2             # share of rows for the final test; 0 trains on all rows
  folds: 5                   # cross-validation folds
  group: auto                # or none, or a column whose values must each stay on one side
  time: auto                 # or none, or a column that orders the rows: train on the past
  seed: 0                    # fixes every random choice
features:
  polynomial: {degree: 2}    # 1: no products, ratios or splines
  categorical: {encoding: auto}  # one_hot, count or target
search:
  metric: auto               # log_loss or rmse; also roc_auc, f1, mae, wape, poisson, pinball, ...
  effort: standard           # quick, standard or thorough
  strategy: random           # random, grid or bayesian
families:                    # a stage each; {} takes the defaults
  linear: {}
  forest: {}
  booster: {}                # or {trials: 40, space: {learning_rate: {log: [0.01, 0.2]}}}
  lightgbm: {}
  xgboost: {}
  mlp: {}
model:
  ensemble: true             # false: the best single trial
  refit: false               # true: refit on all training rows; all: on the test rows too
  calibration: auto          # none, temperature, sigmoid or isotonic
  threshold: auto            # 0.5, unless a label metric or model.costs is set
  interval: 0.9              # coverage of `lower` and `upper` in regression
importance:
  repeats: 5                 # shuffles of each column
tracking:
  experiment: foldwise       # the MLflow experiment and registered model
  uri: null                  # null: mlflow.db in the project
compute:
  cores: auto                # never changes a result
  cluster: null              # a Dask scheduler, such as tcp://host:8786
