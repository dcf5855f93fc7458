"""The linear model's coefficients, each for a stated change in its feature."""

import numpy as np

from foldwise.core.privacy import FEWEST_ROWS
from foldwise.core.wording import amount
from foldwise.features.rows import Rows
from foldwise.inference.matrix import Input
from foldwise.inference.member import Fit
from foldwise.inference.predictors.linear import LinearPredictor
from foldwise.inspection.marks import kind_of
from foldwise.inspection.results import Coefficients, Term
from foldwise.schema.columns import Schema
from foldwise.tuning.trial import Trial

_MOST_TERMS, _MOST_FITS = 15, 5
_MOST_ROWS, _MOST_CELLS = 3000, 500_000


def coefficients(trial: Trial, fits: list[Fit], rows: Rows, schema: Schema) -> Coefficients:
    """The strongest, averaged over the folds. A term that a fold did not select counts as 0 there."""
    inputs, fits = rows.encoder.inputs, fits[-_MOST_FITS:]
    rows = rows.sample(int(np.clip(_MOST_CELLS // len(inputs), 500, _MOST_ROWS)))
    # Folds scale their features differently, so what is added up is the effect of one standard deviation.
    effects, samples = dict[str, np.ndarray](), dict[str, np.ndarray]()
    for fit in fits:
        assert isinstance(fit.predictor, LinearPredictor)
        features = fit.recipe.apply(rows.matrix).T.astype(np.float64)
        lines = readable_scores(fit.predictor.coefficients, fit, trial, rows) * features.std(axis=1)[:, None]
        for name, line, sample in zip(fit.recipe.names(inputs), lines, features, strict=True):
            effects[name], samples[name] = effects.get(name, 0) + line / len(fits), sample
    used = [name for name in effects if effects[name].any()]
    strongest = sorted(used, key=lambda name: -np.abs(effects[name]).max())[: 2 * _MOST_TERMS]
    numbers = {item.name: at for at, item in enumerate(inputs) if item.kind == "number"}
    terms = []
    for name in [name for name in strongest if _varies(samples[name])][:_MOST_TERMS]:
        step, unit = _step_of_feature(samples[name])
        if (at := numbers.get(name)) is not None:
            step, unit = _step_of_input(samples[name], rows.matrix.values[at], inputs[at], schema) or (
                step,
                unit,
            )
        output = rows.task.positive if rows.task.kind == "binary" else int(np.abs(effects[name]).argmax())
        terms.append(Term(name, output, effects[name][output] * step / samples[name].std(), unit))
    return Coefficients(trial.name, is_log(fits[0]), len(used), terms)


def is_log(fit: Fit) -> bool:
    """Whether the learner's raw scores move the logarithm of a regression's target."""
    return getattr(fit.predictor, "link", "") == "log" or fit.scale.log_shift is not None


def readable_scores(raw: np.ndarray, fit: Fit, trial: Trial, rows: Rows) -> np.ndarray:
    """Changes in raw scores, (any, outputs), as (any, width) changes that mean something.

    Those are the target's units or its logarithm, or each class's log odds: against the other class, or
    against the average of many.
    """
    if rows.task.kind == "binary":
        return raw * [-1, 1]
    if rows.task.kind == "multiclass":
        return raw - raw.mean(axis=1, keepdims=True)
    if getattr(fit.predictor, "link", "") == "log":
        return raw
    return raw * fit.scale.scale * (1 if is_log(fit) else trial.correction.factor)


def _varies(feature: np.ndarray) -> bool:
    """Whether enough rows differ from the usual value for a coefficient to rest on."""
    return len(feature) - int(np.unique_counts(feature).counts.max()) >= FEWEST_ROWS


def _step_of_feature(feature: np.ndarray) -> tuple[float, str]:
    if len(np.unique(feature)) == 2:
        return np.ptp(feature), "yes against no"
    return feature.std(), "per standard deviation"


def _step_of_input(
    feature: np.ndarray, values: np.ndarray, item: Input, schema: Schema
) -> tuple[float, str] | None:
    """How far the feature moves for a round step of the user's number, if it follows that in a line."""
    known, kind = ~np.isnan(values), kind_of(item, schema)
    feature, numbers = feature[known], values[known].astype(np.float64) * item.unit
    if kind == "boolean" or not (known.any() and feature.std() and numbers.std()):
        return None
    if np.corrcoef(feature, numbers)[0, 1] < 0.9999:  # its tails were drawn in
        return None
    step = float(f"{numbers.std():.1g}") if len(np.unique(numbers)) > 2 else np.ptp(numbers)
    return step * feature.std() / numbers.std(), f"per {amount(step)}{' days' * (kind == 'date')} more"
