"""The two learners that can be read: the linear model's coefficients, and the single tree's rules."""

import numpy as np

from foldwise.core.wording import amount
from foldwise.evaluation.plain import Record
from foldwise.features.rows import Rows
from foldwise.inference.matrix import Input
from foldwise.inference.member import Fit
from foldwise.inference.predictors.linear import LinearPredictor
from foldwise.inference.predictors.trees import TreePredictor
from foldwise.schema.columns import Schema
from foldwise.tuning.trial import Trial

_MOST_COEFFICIENTS = 15
_DEPTH = 4
_MOST_ROWS = 5000


def coefficients(trial: Trial, fits: list[Fit], rows: Rows) -> Record:
    """The largest, averaged over the folds. A term that a fold did not select counts as 0 there."""
    task, totals = rows.task, dict[str, np.ndarray]()
    sign = -1 if task.kind == "binary" and task.positive == 0 else 1
    for fit in fits:
        assert isinstance(fit.predictor, LinearPredictor)
        is_log = fit.predictor.link == "log" or fit.scale.log_shift is not None
        scale = sign * (1 if fit.predictor.link == "log" else fit.scale.scale) / len(fits)
        for name, line in zip(fit.recipe.names(rows.encoder.inputs), fit.predictor.coefficients, strict=True):
            totals[name] = totals.get(name, 0) + scale * line
    used = sorted(
        (name for name in totals if totals[name].any()), key=lambda name: -np.abs(totals[name]).max()
    )
    outputs = {name: int(np.abs(totals[name]).argmax()) for name in used[:_MOST_COEFFICIENTS]}
    return {
        "trial": trial.name,
        "is_log": is_log,
        "used": len(used),
        "terms": [{"name": name, "output": at, "value": totals[name][at]} for name, at in outputs.items()],
    }


def rules(trial: Trial, fit: Fit, rows: Rows, schema: Schema) -> Record:
    """The top of one fold's tree. `rows` are those that it learnt from, and give each branch its share."""
    assert isinstance(fit.predictor, TreePredictor)
    tree, rows = fit.predictor.trees, rows.sample(_MOST_ROWS)
    features, names = fit.recipe.apply(rows.matrix), fit.recipe.names(rows.encoder.inputs)
    predictions = trial.correction.apply(fit.predict(features))
    numbers = {item.name: item for item in rows.encoder.inputs if item.kind == "number"}

    def branch(leaf: int, start: int, inside: np.ndarray, depth: int) -> Record:
        """Split k of the tree moves some rows of a leaf to the new leaf k + 1."""
        weight = rows.weights * inside
        later = start + np.flatnonzero(tree.leaf[start:] == leaf)
        node: Record = {
            "share": weight.sum() / rows.weights.sum(),
            "prediction": np.average(predictions, axis=0, weights=weight) if weight.any() else None,
            "goes_on": len(later) > 0 and depth == _DEPTH,
            "branches": [],
        }
        if len(later) and depth < _DEPTH:
            split = int(later[0])
            name, values = names[tree.feature[split]], features[:, tree.feature[split]]
            blank = np.isnan(values)
            moved = np.where(blank, tree.missing_right[split], values > tree.threshold[split])
            texts = _conditions(name, float(tree.threshold[split]), values, numbers.get(name), schema)
            for side, text, child in zip((~moved, moved), texts, (leaf, split + 1), strict=True):
                text += " or blank" * bool((inside & side & blank).any() and not text.endswith("blank"))
                node["branches"].append(
                    {"condition": text} | branch(child, split + 1, inside & side, depth + 1)
                )
        return node

    root = branch(0, 0, np.ones(len(rows), dtype=bool), 0)
    return {"trial": trial.name, "leaves": len(tree.leaf) + 1, "root": root}


def _conditions(
    name: str, threshold: float, values: np.ndarray, item: Input | None, schema: Schema
) -> tuple[str, str]:
    """For the rows that stay, and for those that move."""
    if abs(threshold) > 1e30:
        sides = (f"{name} is not blank", f"{name} is blank")
        return sides if threshold > 0 else sides[::-1]
    if item is None:
        if np.isin(values, (0, 1)).all():  # a flag, whose name is already a statement
            return (name.replace(" = ", " ≠ ") if name.count(" = ") == 1 else f"not ({name})"), name
        return f"{name} ≤ {amount(threshold)}", f"{name} > {amount(threshold)}"
    kind, value = "number" if item.part else schema[item.column].kind, threshold * item.unit + item.offset
    if kind == "boolean":
        return f"{name} is false", f"{name} is true"
    written = str(np.datetime64(int(np.floor(value)), "D")) if kind == "date" else amount(value)
    return f"{name} ≤ {written}", f"{name} > {written}"
