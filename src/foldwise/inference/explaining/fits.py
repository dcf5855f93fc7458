"""The Shapley values of one fit's raw scores: exact from tree paths where they apply, and else sampled."""

from dataclasses import replace
from typing import Any

import numpy as np

from foldwise.inference.matrix import Matrix
from foldwise.inference.member import Fit
from foldwise.inference.predictors.trees import TreePredictor
from foldwise.inference.recipe import Copy, Keep, Recipe
from foldwise.inference.steps.categories import Lookup, OneHot
from foldwise.inference.trees.trees import HAS_NUMBA

BACKGROUND = 32  # the first rows of each matrix here
_FEW_SPLITS = 20_000
_BATCH = 8192  # mixed rows


def raw_scores(fit: Fit, matrix: Matrix) -> np.ndarray:
    """(outputs, rows), before the link, where linear models and sums of trees add up."""
    predictor: Any = fit.predictor
    predictor = replace(predictor, link="identity") if hasattr(predictor, "link") else predictor
    return predictor.predict(fit.recipe.apply(matrix)).T


def has_paths(fit: Fit, columns: int) -> bool:
    """Paths cost by the leaf and walks by the column, so deep forests are sampled instead."""
    if not (HAS_NUMBA and isinstance(fit.predictor, TreePredictor)) or _sources(fit.recipe) is None:
        return False
    trees = fit.predictor.trees
    return trees.values.shape[1] == 1 and len(trees.leaf) <= max(_FEW_SPLITS, 3 * columns * len(trees.sizes))


def by_paths(fit: Any, matrix: Matrix, column_of: np.ndarray) -> np.ndarray:
    """(outputs, columns, rows). `column_of` gives the column of each line of the matrix."""
    from foldwise.inference.kernels.paths import path_values

    features, sources = fit.recipe.apply(matrix), column_of[_sources(fit.recipe)]
    return path_values(fit.predictor.trees, features, BACKGROUND, sources, column_of.max() + 1)


def by_walks(fit: Fit, matrix: Matrix, column_of: np.ndarray, partners: np.ndarray, turns: np.ndarray) -> Any:
    """(outputs, columns, rows), from walks that change a background row into each row, a column at a time.

    `turns`, (partners, columns), says at which step a column changes. Each order is walked backwards too,
    which is exact for interactions of two columns. The result is centred on the whole background, so that
    a column which acts alone gets its exact value whichever rows the walks start from.
    """
    columns = turns.shape[1]
    turns, partners = np.concatenate([turns, columns - 1 - turns]), np.tile(partners, 2)
    is_changed = turns.T[column_of, None, :, None] < np.arange(1, columns)  # (lines, 1, walks, steps)
    ends, step = raw_scores(fit, matrix), max(_BATCH // turns.size, 1)
    scores = np.empty((len(ends), len(matrix), len(turns), columns + 1))
    scores[..., 0], scores[..., -1] = ends[:, None, partners], ends[:, :, None]
    for start in range(0, len(matrix) * (columns > 1), step):
        rows = slice(start, start + step)
        mixed = np.where(
            is_changed, matrix.values[:, rows, None, None], matrix.values[:, None, partners, None]
        )
        between = raw_scores(fit, Matrix(mixed.reshape(len(mixed), -1), matrix.documents))
        scores[:, rows, :, 1:-1] = between.reshape(len(ends), *mixed.shape[1:])
    gains = np.diff(scores)[:, :, np.arange(len(turns))[:, None], turns].mean(axis=2)
    return (gains - gains[:, :BACKGROUND].mean(axis=1, keepdims=True)).transpose(0, 2, 1)


def _sources(recipe: Recipe) -> np.ndarray | None:
    """The line of the matrix that each feature comes from, or None if some feature may mix several."""
    lines: list[int] = []
    for encoder in recipe.encoders:
        match encoder:
            case Copy() | OneHot():
                lines.extend(encoder.inputs)
            case Lookup(inputs=[line]):
                lines.extend([line] * len(encoder.table))
            case _:
                return None
    sources = np.array(lines, np.intp)
    for transform in recipe.transforms:
        if not isinstance(transform, Keep):
            return None
        sources = transform.apply(sources)
    return sources
