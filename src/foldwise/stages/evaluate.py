"""Score the model once on the test rows, and rank the trials."""

from foldwise.core import archive
from foldwise.core.files import atomic, write_json
from foldwise.evaluation.plain import plain
from foldwise.features.rows import TrainingSet
from foldwise.inference.storage import load_trusted
from foldwise.io.spreadsheet import save_csv
from foldwise.project import paths
from foldwise.project.searches import load_searches
from foldwise.project.table_file import load_table
from foldwise.selection.selector import Validation
from foldwise.splitting.plan import Plan
from foldwise.stages.stamps import stage_params
from foldwise.workflow.evaluate import evaluate


def run() -> None:
    params, _ = stage_params()
    training = archive.load(paths.TRAINING_SET, TrainingSet, is_mapped=True)
    made = evaluate(
        load_table(), archive.load(paths.PLAN, Plan), training,
        load_searches(params), load_trusted(paths.CANDIDATE), archive.load(paths.VALIDATION, Validation),
        params,
    )  # fmt: skip
    with atomic(paths.PREDICTIONS) as partial:
        made.predictions.to_parquet(partial, index=False)
    save_csv(made.leaderboard, paths.LEADERBOARD)
    save_csv(made.thresholds, paths.THRESHOLDS)
    save_csv(made.worst_rows, paths.WORST_ROWS)
    for name, table in made.plots.items():
        save_csv(table, paths.PLOTS / f"{name}.csv")
    write_json(paths.EVALUATION, plain(made.evaluation))
    write_json(paths.METRICS, made.metrics)
