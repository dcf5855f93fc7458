"""Plan the test rows and the folds, check the data, and code the training rows."""

from dataclasses import asdict

from foldwise.core import archive, paths
from foldwise.core.errors import FoldwiseError, suggest
from foldwise.core.files import write_json
from foldwise.core.params import Params
from foldwise.core.task import Task
from foldwise.core.tasks import make_task
from foldwise.features.coding import fit_coder
from foldwise.features.training_set import make_training_set
from foldwise.model.threshold import check_decision_params
from foldwise.stages.stamps import stage_params
from foldwise.table.checks import run_checks
from foldwise.table.existing_score import check_existing_score
from foldwise.table.plan import Plan
from foldwise.table.schema import Schema
from foldwise.table.splitting import make_plan
from foldwise.table.table import Table, load_table
from foldwise.table.target import encode_target


def run() -> None:
    params, _ = stage_params()
    table = load_table()
    plan = make_plan(table, params.split)
    frame, schema, search = table.frame.iloc[plan.train], table.schema, params.search
    y = encode_target(frame, schema)
    task = make_task(schema.task, schema.classes, y, params.data.positive, search.metric, search.quantile)
    _check_later_params(params, table, task)
    _check_data(table, plan, params)
    coder = fit_coder(frame, schema.features)
    archive.save(plan, paths.PLAN)
    archive.save(make_training_set(table, plan, task, coder, params.split.seed), paths.TRAINING_SET)
    positive = f" The positive class is {task.classes[task.positive]!r}." if task.kind == "binary" else ""
    sizes = f"{len(plan.train):,} training rows in {len(plan.folds)} folds, {len(plan.test):,} test rows."
    print(sizes + positive)


def _check_later_params(params: Params, table: Table, task: Task) -> None:
    """Mistakes that would otherwise show only after the searches."""
    check_decision_params(task, params.model)
    if params.model.clip != (None, None) and not task.is_regression:
        raise FoldwiseError(f"params.yaml: model.clip is for regression, but this task is {task.kind}.")
    for column in table.schema.with_role("baseline"):
        check_existing_score(table.frame[column.name], task)
    for name in params.evaluate.by:
        if name not in table.frame:
            hint = suggest(name, table.frame.columns)
            raise FoldwiseError(f"params.yaml: evaluate.by names {name!r}, which is not a column. {hint}")


def _check_data(table: Table, plan: Plan, params: Params) -> None:
    has_champion = (paths.champion() / archive.MANIFEST).is_file()
    findings = run_checks(
        table, plan, params, archive.load(paths.champion(), Schema) if has_champion else None
    )
    write_json(paths.CHECKS, [asdict(finding) for finding in findings])
    for finding in findings:
        if finding.severity != "error":
            print(finding)
    if errors := [f"{each.message} {each.advice}" for each in findings if each.severity == "error"]:
        raise FoldwiseError("\n".join(errors))
