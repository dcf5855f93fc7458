"""Step 2: plan the test rows and the folds, check the data, and encode the training rows."""

from typing import NamedTuple

from foldwise.checks.running import run_checks
from foldwise.core.errors import FoldwiseError, suggest
from foldwise.core.findings import FailedChecks, Finding
from foldwise.core.params import Params
from foldwise.core.progress import Console
from foldwise.core.task import Task
from foldwise.features.rows import TrainingSet
from foldwise.features.training_set import make_training_set
from foldwise.schema.columns import Schema
from foldwise.schema.existing_score import check_existing_score
from foldwise.schema.table import Table
from foldwise.schema.target import encode_target
from foldwise.selection.threshold import check_decision_params
from foldwise.splitting.plan import Plan
from foldwise.splitting.planning import with_repeats
from foldwise.splitting.probe.choosing import choose_plan
from foldwise.workflow.task import make_task


class Split(NamedTuple):
    plan: Plan
    training: TrainingSet
    findings: list[Finding]


def split(table: Table, params: Params, console: Console, champion: Schema | None = None) -> Split:
    plan, discoveries = choose_plan(table, params.split)
    plan, table = with_repeats(plan, table, params.split, params.search.effort), plan.applied_to(table)
    frame, schema = table.take(plan.train), table.schema
    y = encode_target(frame, schema)
    task = make_task(schema.task, schema.classes, y, params)
    _check_later_params(params, table, task)
    findings = run_checks(table, plan, params, champion, discoveries)
    for finding in findings:
        if finding.severity != "error":
            console.say(str(finding))
    if any(finding.severity == "error" for finding in findings):
        raise FailedChecks(findings)
    positive = f" The positive class is {task.classes[task.positive]!r}." if task.kind == "binary" else ""
    folds = f"{len(plan.folds)} folds" + (f" of a sample of {plan.sample_rows:,}" if plan.sample_rows else "")
    sizes = f"{len(plan.train):,} training rows in {folds}, {len(plan.test):,} test rows."
    console.say(sizes + positive)
    return Split(plan, make_training_set(table, plan, task, params), findings)


def _check_later_params(params: Params, table: Table, task: Task) -> None:
    """Mistakes that would otherwise show only after the searches."""
    check_decision_params(task, params.model)
    for column in table.schema.with_role("baseline"):
        check_existing_score(table.frame[column.name], task)
    for name in params.evaluate.by:
        if name not in table.frame:
            hint = suggest(name, table.frame.columns)
            raise FoldwiseError(f"params.yaml: evaluate.by names {name!r}, which is not a column. {hint}")
