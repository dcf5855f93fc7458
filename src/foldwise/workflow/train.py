"""Step 4: from the families' searches to one Model."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from foldwise.core.cores import side_by_side
from foldwise.core.errors import FoldwiseError
from foldwise.core.params import Params
from foldwise.features.rows import TrainingSet
from foldwise.inference.fingerprints import fingerprints
from foldwise.inference.member import Fit, Member
from foldwise.inference.model import Model
from foldwise.inference.spec import MemberSpec, ModelSpec
from foldwise.monitoring.profiling import profile_columns
from foldwise.schema.columns import Schema
from foldwise.schema.table import Table
from foldwise.selection.selector import Selector, Validation
from foldwise.selection.sharing import shareable_schema
from foldwise.selection.stumps import merge_stumps
from foldwise.selection.threshold import check_decision_params
from foldwise.selection.uncertainty import fit_uncertainty
from foldwise.splitting.plan import Plan
from foldwise.tuning.trial import Search, Trial


def train(
    table: Table,
    plan: Plan,
    training: TrainingSet,
    searches: list[Search],
    fits_of: Callable[[str], dict[int, list[Fit]]],
    params: Params,
    reused: ModelSpec | None = None,
) -> tuple[Model, Validation]:
    check_decision_params(training.rows.task, params.model)
    schema, frame = plan.applied_to(table).schema, table.take(plan.train)
    trials = _contenders(searches)
    selector = Selector(training, trials, params.model, _reused_weights(trials, reused) if reused else None)
    choice, postprocessor, calibration_losses = selector.final()
    method = postprocessor.calibrator.method if postprocessor.calibrator else "none"
    blocks = np.unique(selector.blocks).tolist()
    choices = side_by_side(lambda block: selector.without(block, method), blocks, params.compute.cores)
    validation = selector.validation(dict(zip(blocks, choices, strict=True)), calibration_losses)

    members = [
        Member(
            trial.family,
            trial.number,
            trial.settings,
            trial.rounds,
            weight,
            trial.correction,
            [merge_stumps(fit) for fit in fits_of(trial.family)[trial.number]],
        )
        for trial, weight in zip(trials, choice.weights.tolist(), strict=True)
        if weight
    ]
    rows, uncertainty = training.rows, None
    if rows.task.is_regression:
        uncertainty, spread = fit_uncertainty(
            rows.matrix.take(selector.rows), selector.y, validation.prediction[:, 0], selector.weight,
            selector.blocks, params.model, members[0].fits[0].recipe.scale,
        )  # fmt: skip
        validation = replace(validation, spread=spread)
    scores, groups = postprocessor.apply(choice.blended()), plan.groups[plan.train]
    model = Model(
        shareable_schema(schema, frame), rows.task, rows.encoder, members, postprocessor, uncertainty,
        profile=profile_columns(frame, schema.features, scores, plan.time, groups, plan.group),
        spec=_spec(schema, members, params),
        seen=np.sort(fingerprints(rows.matrix)),
        is_reproducible=not any(search.timed_out for search in searches),
    )  # fmt: skip
    fold_members = members if params.model.refit or plan.needs_refit else None
    return model, replace(validation, fold_members=fold_members)


def _contenders(searches: list[Search]) -> list[Trial]:
    trials = [trial for search in searches for trial in search.complete]
    if not trials:
        reasons = "; ".join(f"{search.family}: {search.left_out}" for search in searches)
        raise FoldwiseError(f"No family could run ({reasons}). Add `booster: {{}}` under families.")
    return trials


def _reused_weights(trials: list[Trial], reused: ModelSpec) -> list[float]:
    if len(trials) < len(reused.members):
        raise FoldwiseError(
            "A member of the model in search.reuse cannot be fitted here. Remove search.reuse."
        )
    return [[m.weight for m in reused.members if m.family == trial.family][trial.number] for trial in trials]


def _spec(schema: Schema, members: list[Member], params: Params) -> ModelSpec:
    planned = [
        MemberSpec(
            member.family,
            member.settings | ({"rounds": member.rounds, "early_stopping": False} if member.rounds else {}),
            member.weight,
        )
        for member in members
    ]
    return ModelSpec(
        [column.name for column in schema.features if column in schema.inputs],
        params.features.model_dump(),
        planned,
    )
