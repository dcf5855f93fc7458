"""The additive family, read as a shape for each column and as a scorecard of points.

Each of its trees uses one column or one pair, so a prediction is a sum of terms that can be read apart.
"""

import math
import re
from collections import defaultdict
from dataclasses import replace

import numpy as np

from foldwise.core.metrics import weighted_mean
from foldwise.evaluation.segments.cutting import Segments, cut
from foldwise.features.rows import Rows
from foldwise.inference.matrix import Input
from foldwise.inference.member import Fit
from foldwise.inference.predictors.trees import TreePredictor
from foldwise.inference.recipe import Recipe
from foldwise.inference.trees.trees import Trees
from foldwise.inspection.coefficients import is_log, readable_scores
from foldwise.inspection.marks import as_effects, decode, find_marks
from foldwise.inspection.results import GlassBox, Points, Scorecard
from foldwise.schema.columns import Schema
from foldwise.tuning.trial import Trial

Inputs = tuple[int, ...]  # the lines of the matrix that a term uses

_MOST_ROWS, _MOST_CELLS, _MOST_FITS = 5000, 5_000_000, 5
_SHAPES, _SHAPE_POINTS = 12, 24
_ITEMS, _MOST_CLASSES = 24, 8
_RANGES, _LEVELS = {1: 8, 2: 3}, {1: 12, 2: 4}  # for one column, and for each of a pair
_FEWEST_POINTS = 3  # that make a term worth a place on the card
_DOUBLING = 20  # the points that double the odds, as credit scorecards have it


def glass_box(trial: Trial, fits: list[Fit], rows: Rows, schema: Schema) -> GlassBox:
    """The mean of the folds' fits, over a sample of the training rows."""
    inputs, fits = rows.encoder.inputs, fits[-_MOST_FITS:]
    size = int(np.clip(_MOST_CELLS // (len(inputs) * rows.task.width), 500, _MOST_ROWS))
    rows = rows.take(np.flatnonzero(rows.weights)).sample(size)
    terms, base = _terms(trial, fits, rows)
    ranked = sorted(terms, key=lambda term: -np.square(terms[term]).sum())
    readable = [term for term in ranked if all(inputs[at].kind in ("number", "category") for at in term)]
    marks, means = [], []
    for (at,) in [term for term in readable if len(term) == 1][:_SHAPES]:
        found = find_marks(rows.matrix.values[at], inputs[at], schema, _SHAPE_POINTS)
        if len(found.values) > 1:
            marks.append(found)
            means.append(np.array([_mean(terms[at,], rows.weights, members) for members in found.rows]))
    listed = [term for term in readable if len(term) <= 2][:_ITEMS]
    scorecard = _scorecard(terms, base, listed, rows, schema) if rows.task.width <= _MOST_CLASSES else None
    return GlassBox(trial.name, is_log(fits[0]), len(terms), as_effects(rows.task, marks, means), scorecard)


def _terms(trial: Trial, fits: list[Fit], rows: Rows) -> tuple[dict[Inputs, np.ndarray], np.ndarray]:
    """What each term adds to each row, (rows, width) around zero, and the (width,) that they add it to."""
    terms: dict[Inputs, np.ndarray] = defaultdict(lambda: np.zeros((len(rows), rows.task.width)))
    base = np.zeros(rows.task.width)
    for fit in fits:
        assert isinstance(fit.predictor, TreePredictor)
        trees, features = fit.predictor.trees, fit.recipe.apply(rows.matrix)
        sources, users = _sources(fit.recipe, rows.encoder.inputs), defaultdict(list)
        for tree, used in enumerate(np.split(trees.feature, trees.sizes.cumsum())[:-1]):
            users[tuple(sorted({at for feature in used.tolist() for at in sources[feature]}))].append(tree)
        for term in filter(None, users):
            scores = readable_scores(_only(trees, users[term]).predict(features), fit, trial, rows)
            terms[term] += (scores - _mean(scores, rows.weights)) / len(fits)
        if rows.task.is_regression:
            predictions = trial.correction.apply(fit.predict(features))
            scores = (
                np.log((predictions + (fit.scale.log_shift or 0)).clip(1e-300))
                if is_log(fit)
                else predictions
            )
        else:
            scores = readable_scores(trees.predict(features), fit, trial, rows)
        base += _mean(scores, rows.weights) / len(fits)
    return terms, base


def _sources(recipe: Recipe, inputs: list[Input]) -> list[set[int]]:
    """The inputs that each feature is made from. A feature's name says, if the inputs are named by number."""
    numbered = [replace(item, column=f"\0{at}\0", part=None) for at, item in enumerate(inputs)]
    return [set(map(int, re.findall("\0([0-9]+)\0", name))) for name in recipe.names(numbered)]


def _only(trees: Trees, chosen: list[int]) -> Trees:
    """These trees alone. Others stay as empty ones in their rounds, as a tree's place says its output."""
    per_round = len(trees.base) // trees.values.shape[1]
    is_chosen = np.isin(np.arange(len(trees.sizes)), chosen)
    stays = is_chosen.reshape(-1, per_round).any(axis=1).repeat(per_round)
    splits, leaves = is_chosen.repeat(trees.sizes), is_chosen.repeat(trees.sizes + 1)
    values = trees.values * leaves[:, None]
    leaves[(np.cumsum(trees.sizes + 1) - 1)[stays]] = True
    kept = {name: getattr(trees, name)[splits] for name in ("feature", "threshold", "missing_right", "leaf")}
    return replace(trees, sizes=(trees.sizes * is_chosen)[stays], values=values[leaves], **kept)


def _scorecard(
    terms: dict[Inputs, np.ndarray], base: np.ndarray, listed: list[Inputs], rows: Rows, schema: Schema
) -> Scorecard | None:
    task, weight = rows.task, rows.weights
    outputs = [task.positive] if task.kind == "binary" else list(range(task.width))
    total = sum(terms.values(), start=np.zeros((len(rows), task.width)))[:, outputs]
    if not (variance := weighted_mean(np.square(total).sum(axis=1), weight)):
        return None
    # In regression, a point is the power of ten that makes a typical row worth tens of points.
    per_point = (
        10.0 ** math.floor(math.log10(variance**0.5 / 20)) if task.is_regression else math.log(2) / _DOUBLING
    )
    items, awarded = [], np.zeros_like(total)
    for term in listed:
        segments, points, own = _segments(term, rows, schema), {}, np.zeros(total.shape, dtype=int)
        for name, members in zip(segments.names, segments.members(), strict=True):
            own[members] = np.rint(_mean(terms[term], weight, members)[outputs] / per_point)
            points[name] = own[members[0]].tolist()
        if np.abs(own).max() >= _FEWEST_POINTS:
            awarded += own
            items.append(Points("; ".join(rows.encoder.inputs[at].name for at in term), points))
    missed = weighted_mean(np.square(total - awarded * per_point).sum(axis=1), weight)
    return Scorecard(
        np.rint(base[outputs] / per_point).astype(int).tolist(), per_point, items, 1 - missed / variance
    )


def _segments(term: Inputs, rows: Rows, schema: Schema) -> Segments:
    cells = [decode(rows.matrix.values[at], rows.encoder.inputs[at], schema) for at in term]
    first, *second = (cut(each, _RANGES[len(term)], _LEVELS[len(term)]) for each in cells)
    return first.crossed(*second) if second else first


def _mean(values: np.ndarray, weight: np.ndarray, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
    return np.average(values[rows], axis=0, weights=weight[rows])
