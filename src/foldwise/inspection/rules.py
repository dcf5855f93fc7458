"""The top of the single tree, as rules in the user's own values."""

import numpy as np

from foldwise.core.privacy import FEWEST_ROWS
from foldwise.evaluation.pooling import round_cut
from foldwise.evaluation.segments.cutting import as_floats, written
from foldwise.features.rows import Rows
from foldwise.inference.matrix import Input
from foldwise.inference.member import Fit
from foldwise.inference.predictors.trees import TreePredictor
from foldwise.inspection.marks import decode, kind_of
from foldwise.inspection.results import Branch, Rules
from foldwise.schema.columns import Schema
from foldwise.tuning.trial import Trial

_DEPTH = 4
_MOST_ROWS = 5000


def rules(trial: Trial, fit: Fit, rows: Rows, schema: Schema) -> Rules:
    """`rows` are those that the fit learnt from. A split that sets too few of them apart is not shown."""
    assert isinstance(fit.predictor, TreePredictor)
    tree, rows = fit.predictor.trees, rows.sample(_MOST_ROWS)
    features, names = fit.recipe.apply(rows.matrix), fit.recipe.names(rows.encoder.inputs)
    predictions = trial.correction.apply(fit.predict(features))
    numbers = {item.name: item for item in rows.encoder.inputs if item.kind == "number"}

    def branch(condition: str, leaf: int, start: int, inside: np.ndarray, depth: int) -> Branch:
        """Split k of the tree moves some rows of a leaf to the new leaf k + 1."""
        later, branches = start + np.flatnonzero(tree.leaf[start:] == leaf), []
        if len(later) and depth < _DEPTH:
            split = int(later[0])
            name, values = names[tree.feature[split]], features[inside, tree.feature[split]]
            moved = np.where(np.isnan(values), tree.missing_right[split], values > tree.threshold[split])
            if min(moved.sum(), (~moved).sum()) >= FEWEST_ROWS:
                texts = _conditions(name, values, moved, numbers.get(name), schema)
                branches = [
                    branch(text, child, split + 1, inside[side], depth + 1)
                    for side, text, child in zip((~moved, moved), texts, (leaf, split + 1), strict=True)
                ]
        weight = rows.weights[inside]
        prediction = np.average(predictions[inside], axis=0, weights=weight).tolist()
        goes_on = len(later) > 0 and not branches
        return Branch(condition, weight.sum() / rows.weights.sum(), prediction, goes_on, branches)

    return Rules(trial.name, len(tree.leaf) + 1, branch("every row", 0, 0, np.flatnonzero(rows.weights), 0))


def _conditions(
    name: str, values: np.ndarray, moved: np.ndarray, item: Input | None, schema: Schema
) -> list[str]:
    """For the rows that stay, and for those that move."""
    blank = np.isnan(values)
    if (blank == moved).all() or (blank != moved).all():
        return [f"{name} is {'' if blank[side].all() else 'not '}blank" for side in (~moved, moved)]
    kind = kind_of(item, schema) if item else "number"
    if item is None and np.isin(values, (0, 1)).all():  # a flag, whose name is already a statement
        return [name.replace(" = ", " ≠ ") if name.count(" = ") == 1 else f"not ({name})", name]
    if kind == "boolean":
        texts = [f"{name} is false", f"{name} is true"]
    else:
        known = as_floats(decode(values[~blank], item, schema)) if item else values[~blank]
        value = written(round_cut(np.sort(known), int((~moved & ~blank).sum())), kind == "date")
        texts = [f"{name} ≤ {value}", f"{name} > {value}"]
    return [
        text + " or blank" * bool(blank[side].any())
        for text, side in zip(texts, (~moved, moved), strict=True)
    ]
