"""The table and the model, as the report introduces them."""

import numpy as np
import pandas as pd

from foldwise.core.params import Params
from foldwise.core.privacy import FEWEST_ROWS
from foldwise.core.seeds import generator
from foldwise.core.wording import counted
from foldwise.evaluation.pooling import round_quantile
from foldwise.evaluation.results import DataOverview, FeatureOverview, MemberOverview, ModelOverview
from foldwise.evaluation.segments.cutting import as_floats, written
from foldwise.inference.model import Model
from foldwise.schema.columns import Column
from foldwise.schema.table import Table
from foldwise.splitting.plan import Plan

_MOST_ROWS, _MOST_CELLS = 50_000, 2_000_000
_LEVELS = 3


def describe_data(table: Table, plan: Plan) -> DataOverview:
    """The features are described by a sample of the training rows."""
    features = table.schema.features
    most = min(_MOST_ROWS, max(_MOST_CELLS // len(features), 2000))
    sample = table.frame.iloc[np.sort(generator("overview").permutation(plan.train)[:most])]
    return DataOverview(
        rows=len(table.frame),
        training_rows=len(plan.train),
        test_rows=len(plan.test),
        folds=len(plan.folds),
        sample_rows=plan.sample_rows,
        group=plan.group,
        time=plan.time,
        features=[_describe_feature(column, sample[column.name]) for column in features],
        others={column.name: column.role for column in table.schema.columns if column.role != "feature"},
    )


def describe_model(model: Model, plan: Plan, params: Params) -> ModelOverview:
    calibrator = model.postprocessor.calibrator
    members = [
        MemberOverview(member.name, member.family, member.weight, spec.settings)
        for member, spec in zip(model.members, model.spec.members, strict=True)
    ]
    return ModelOverview(
        members=sorted(members, key=lambda member: -member.weight),
        calibration=calibrator.method if calibrator else None,
        threshold=model.postprocessor.threshold if model.task.kind == "binary" else None,
        interval=params.model.interval if model.task.is_regression else None,
        refit=params.model.refit or plan.needs_refit,
        has_whole_fits=any(member.whole for member in model.members),
        holds_rows=model.holds_rows,
        is_reproducible=model.is_reproducible,
    )


def _describe_feature(column: Column, cells: pd.Series) -> FeatureOverview:
    if column.kind in ("number", "date"):
        values = as_floats(cells)
        ordered = np.sort(values[np.isfinite(values)])
        filled, summary = len(ordered), _range(ordered, column.kind == "date")
    else:
        counts = cells.value_counts()
        filled, summary = counts.sum(), "free text" if column.kind == "text" else _levels(counts, len(cells))
    return FeatureOverview(column.name, column.kind, 1 - filled / len(cells), summary if filled else "blank")


def _range(ordered: np.ndarray, is_date: bool) -> str:
    if len(ordered) < 2 * FEWEST_ROWS:
        return "too few values to describe"
    low, middle, high = (written(round_quantile(ordered, share), is_date) for share in (0.01, 0.5, 0.99))
    return f"mostly {low}" if low == high else f"mostly {low} to {high}, median about {middle}"


def _levels(counts: pd.Series, rows: int) -> str:
    shown = counts[counts >= FEWEST_ROWS].iloc[:_LEVELS]
    common = ", ".join(f"{level} ({count / rows:.0%})" for level, count in shown.items())
    if not common:
        return counted(len(counts), "rare value")
    return (
        f"{common} and {counted(len(counts) - len(shown), 'other')}" if len(counts) > len(shown) else common
    )
