"""From the families' searches to one Model."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from foldwise.core.blueprint import Blueprint, PlannedMember
from foldwise.core.cores import side_by_side
from foldwise.core.errors import FoldwiseError
from foldwise.core.params import Params
from foldwise.features.rows import TrainingSet
from foldwise.model.fingerprints import fingerprints
from foldwise.model.member import Member
from foldwise.model.model import Model
from foldwise.model.profile import profile_columns
from foldwise.model.refitting import join_whole_fits, refit
from foldwise.model.selection import Selector, Validation
from foldwise.model.uncertainty import fit_uncertainty
from foldwise.table.schema import Schema
from foldwise.tuning.trial import Fit, Search, Trial


def train(
    schema: Schema,
    frame: pd.DataFrame,
    training: TrainingSet,
    searches: list[Search],
    fits_of: Callable[[Trial], list[Fit]],
    params: Params,
    reused: Blueprint | None = None,
) -> tuple[Model, Validation]:
    """`frame` holds the training rows."""
    trials = _contenders(searches)
    selector = Selector(training, trials, params.model, _reused_weights(trials, reused) if reused else None)
    choice, finish, calibration_losses = selector.final()
    method = finish.calibrator.method if finish.calibrator else "none"
    blocks = np.unique(selector.blocks).tolist()
    choices = side_by_side(lambda block: selector.without(block, method), blocks, params.compute.cores)
    validation = selector.validation(dict(zip(blocks, choices, strict=True)), calibration_losses)

    members = [
        Member(
            trial.family, trial.number, trial.settings, trial.rounds, weight, trial.correction, fits_of(trial)
        )
        for trial, weight in zip(trials, choice.weights.tolist(), strict=True)
        if weight
    ]
    rows, uncertainty = training.rows, None
    if rows.task.is_regression:
        uncertainty, spread = fit_uncertainty(
            rows.coded.take(selector.rows), selector.y, validation.prediction[:, 0], selector.weight,
            selector.blocks, params.model.interval,
        )  # fmt: skip
        validation = replace(validation, spread=spread)
    model = Model(
        schema, rows.task, rows.coder, members, finish, uncertainty,
        profile=profile_columns(frame, schema.features, finish.apply(choice.blended()), params.split.time),
        blueprint=_blueprint(schema, members, params),
        seen=np.sort(fingerprints(rows.coded)),
        is_reproducible=not any(search.timed_out for search in searches),
    )  # fmt: skip
    # Most time-ordered folds stop well short of the latest rows.
    if params.model.refit or params.split.time:
        return refit(model, training, params), replace(validation, fold_members=members)
    return join_whole_fits(model, training, params), validation


def _contenders(searches: list[Search]) -> list[Trial]:
    trials = [trial for search in searches for trial in search.complete]
    if not trials:
        reasons = "; ".join(f"{search.family}: {search.left_out}" for search in searches)
        raise FoldwiseError(f"No family could run ({reasons}). Add `booster: {{}}` under families.")
    return trials


def _reused_weights(trials: list[Trial], reused: Blueprint) -> list[float]:
    if len(trials) < len(reused.members):
        raise FoldwiseError(
            "A member of the model in search.reuse cannot be fitted here. Remove search.reuse."
        )
    return [[m.weight for m in reused.members if m.family == trial.family][trial.number] for trial in trials]


def _blueprint(schema: Schema, members: list[Member], params: Params) -> Blueprint:
    planned = [
        PlannedMember(
            member.family,
            member.settings | ({"rounds": member.rounds, "early_stopping": False} if member.rounds else {}),
            member.weight,
        )
        for member in members
    ]
    return Blueprint([column.name for column in schema.features], params.features.model_dump(), planned)
