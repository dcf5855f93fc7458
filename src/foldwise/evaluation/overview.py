"""The table and the model, as the report introduces them."""

import numpy as np

from foldwise.core.params import Params
from foldwise.core.wording import amount, counted
from foldwise.evaluation.plain import Record
from foldwise.inference.model import Model
from foldwise.inference.profile import FeatureProfile, Numbers
from foldwise.schema.table import Table
from foldwise.splitting.plan import Plan


def describe_data(table: Table, plan: Plan, model: Model) -> Record:
    """The columns are profiled on the training rows."""
    return {
        "rows": len(table.frame),
        "training_rows": len(plan.train),
        "test_rows": len(plan.test),
        "folds": len(plan.folds),
        "features": [_describe_column(feature) for feature in model.profile.features],
        "others": {column.name: column.role for column in table.schema.columns if column.role != "feature"},
    }


def describe_model(model: Model, plan: Plan, params: Params) -> Record:
    calibrator = model.postprocessor.calibrator
    return {
        "members": {member.name: member.weight for member in sorted(model.members, key=lambda m: -m.weight)},
        "calibration": calibrator and calibrator.method,
        "threshold": model.postprocessor.threshold if model.task.kind == "binary" else None,
        "interval": params.model.interval if model.task.is_regression else None,
        "refit": params.model.refit or plan.time is not None,
        "has_whole_fits": any(member.whole for member in model.members),
        "is_reproducible": model.is_reproducible,
    }


def _describe_column(feature: FeatureProfile) -> Record:
    values = feature.values
    shares = values.counts / values.counts.sum()
    if not isinstance(values, Numbers):
        common = [f"{level} ({share:.0%})" for level, share in zip(values.levels[:3], shares, strict=False)]
        summary = ", ".join(common) or "no common value"
        if len(values.levels) > len(common):
            summary += f" and {counted(len(values.levels) - len(common), 'other')}"
            summary += " or more" * bool(shares[-2])
    elif len(values.quantiles):
        ends = np.array([values.low, values.high, values.quantiles[len(values.quantiles) // 2]])
        days = ends.astype("datetime64[us]").astype("datetime64[D]") if feature.kind == "date" else None
        summary = "{} to {}, median about {}".format(*(map(amount, ends) if days is None else days))
    else:
        summary = "always blank"
    return {"name": feature.name, "kind": feature.kind, "blank": shares[-1], "summary": summary}
