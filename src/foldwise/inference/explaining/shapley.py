"""Shapley values of a model: each column's fair share of a row's distance from the base value.

First each member's raw scores are shared among the columns. Those shares then stand in for the members, at
almost no cost, on walks through the links, the average and the calibration. Every row meets the same
background and the same walks, so its values do not depend on the rows explained with it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from foldwise.core.cores import side_by_side
from foldwise.core.seeds import generator
from foldwise.inference.explaining.fits import BACKGROUND, by_paths, by_walks, has_paths, raw_scores
from foldwise.inference.links import inverse_link
from foldwise.inference.matrix import Matrix
from foldwise.inference.member import Fit, Member
from foldwise.inference.recipe import Recipe

if TYPE_CHECKING:
    from foldwise.inference.model import Model

_CHUNK = 224  # rows whose paths, with the background's, stay in the processor's cache
_MOST_CELLS = 4_000_000  # rows x walks x columns x classes, at once
_SAMPLED_PAIRS = 12  # of walks, shared by weight among the members that need them


@dataclass(frozen=True)
class _StandIn:
    """A member as a base and a share for each column, which add up to its raw scores."""

    member: Member
    base: np.ndarray  # (outputs,)
    shares: np.ndarray  # (outputs, columns, rows)

    def predict(self, raw: np.ndarray, scales: np.ndarray | float) -> np.ndarray:
        fit = self.member.fits[0]
        prediction = fit.scale.undo(inverse_link(getattr(fit.predictor, "link", "identity"), raw))
        return self.member.weight * self.member.correction.apply(prediction * scales)


def shapley_values(
    model: Model, features: pd.DataFrame, values: np.ndarray, about: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The base values (rows,) and the contributions (rows, columns) of the outputs `about`.

    Together they add up to `values`, the rows' predictions.
    """
    count = features.shape[1]
    if not len(features):
        return np.empty(0), np.empty((0, count))
    background = model.profile.sample(BACKGROUND, seed=0)[features.columns]
    matrix = model.encoder.encode(pd.concat([background, features], ignore_index=True))
    column_of = features.columns.get_indexer([item.column for item in model.encoder.inputs])

    def explain(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        part = matrix.take(np.concatenate([np.arange(BACKGROUND), BACKGROUND + rows]))
        return _walk_through(model, part, column_of, about[rows])

    step = int(np.clip(_MOST_CELLS // (BACKGROUND * count * model.task.width), BACKGROUND, _CHUNK))
    chunks = np.split(np.arange(len(features)), range(step, len(features), step))
    base, shares = (np.concatenate(parts) for parts in zip(*side_by_side(explain, chunks), strict=True))
    shares = np.pad(shares, [(0, 0), (0, count - shares.shape[1])])
    # A stand-in averages its folds before the link and the model after it, which leaves a little over.
    left_over = values[np.arange(len(about)), about] - base - shares.sum(axis=1)
    sizes = np.abs(shares).sum(axis=1)
    shares += np.abs(shares) * (left_over / np.where(sizes > 0, sizes, 1))[:, None]
    return base + left_over * (sizes == 0), shares


def _stand_ins(members: list[Member], matrix: Matrix, column_of: np.ndarray) -> Iterator[_StandIn]:
    """A member's fits are much alike. So where walks are few, those that count most speak for the rest."""
    count = column_of.max() + 1
    is_exact = [all(has_paths(fit, count) for fit, _ in member.shares()) for member in members]
    sampled_weight = sum(member.weight for member, exact in zip(members, is_exact, strict=True) if not exact)
    turns, used = _turns(_SAMPLED_PAIRS + len(members), count), 0
    for member, exact in zip(members, is_exact, strict=True):
        fits = member.shares()
        if exact:
            values = [by_paths(fit, matrix, column_of) for fit, _ in fits]
        else:
            pairs = max(round(_SAMPLED_PAIRS * member.weight / sampled_weight), 1)
            fits = sorted(fits, key=lambda each: -each[1])[:pairs]
            walks = np.array_split(np.arange(used, used := used + pairs), len(fits))
            values = [
                by_walks(fit, matrix, column_of, own % BACKGROUND, turns[own])
                for (fit, _), own in zip(fits, walks, strict=True)
            ]
        yield _average(member, fits, values, matrix)


def _average(
    member: Member, fits: list[tuple[Fit, float]], values: list[np.ndarray], matrix: Matrix
) -> _StandIn:
    """On the scale of the member's first fit, as each fold scales its own targets."""
    base, shares, unit = np.zeros(1), np.zeros(1), member.fits[0].scale
    total = sum(share for _, share in fits)
    for (fit, share), own in zip(fits, values, strict=True):
        start = raw_scores(fit, matrix.part(0, 1))[:, 0] - own[:, :, 0].sum(axis=1, dtype=np.float64)
        ratio = fit.scale.scale / unit.scale
        if getattr(fit.predictor, "link", "identity") == "log":
            start += np.log(ratio)
        else:
            start, own = start * ratio + (fit.scale.centre - unit.centre) / unit.scale, own * ratio
        base, shares = base + share / total * start, shares + share / total * own
    return _StandIn(member, base, shares)


def _walk_through(
    model: Model, matrix: Matrix, column_of: np.ndarray, about: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """One walk from each background row to each row, with every other order reversed."""
    count = column_of.max() + 1
    turns = _turns(BACKGROUND // 2, count)
    turns = np.concatenate([turns, count - 1 - turns])
    order, walks = turns.argsort(axis=1).T, np.arange(BACKGROUND)
    blended = np.zeros(1)
    scales = _scales_on_walks(model.members[0].fits[0].recipe, matrix, column_of, turns)
    for stand_in in _stand_ins(model.members, matrix, column_of):
        theirs, own = np.split(stand_in.shares.transpose(1, 2, 0), [BACKGROUND], axis=1)
        theirs = theirs - theirs.mean(axis=1, keepdims=True)
        raw = np.empty((count + 1, BACKGROUND, *own.shape[1:]))  # (steps, walks, rows, outputs)
        raw[0] = (stand_in.base + theirs.sum(axis=0))[:, None]
        for step, columns in enumerate(order):
            raw[step + 1] = raw[step] + own[columns] - theirs[columns, walks, None]
        blended = blended + stand_in.predict(raw.reshape(-1, raw.shape[-1]), scales)
    reached = model.postprocessor.apply(blended).reshape(count + 1, BACKGROUND, len(about), -1)
    reached = reached[:, :, np.arange(len(about)), about]
    return reached[0].mean(axis=0), np.diff(reached, axis=0)[turns.T, walks].mean(axis=1).T


def _scales_on_walks(recipe: Recipe, matrix: Matrix, column_of: np.ndarray, turns: np.ndarray) -> Any:
    """An exposure multiplies the prediction, so its column has no share in any raw score."""
    if recipe.scale is None:
        return 1.0
    theirs, own = np.split(np.ravel(matrix.scales(recipe.scale)), [BACKGROUND])
    has_changed = turns[:, column_of[recipe.scale]] < np.arange(turns.shape[1] + 1)[:, None]
    return np.where(has_changed[..., None], own, theirs[:, None]).reshape(-1, 1)


def _turns(walks: int, columns: int) -> np.ndarray:
    """(walks, columns): the step at which each column changes."""
    return generator(0, "shapley").permuted(np.tile(np.arange(columns), (walks, 1)), axis=1)
