"""The format that all tree models share, and its predictor."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from foldwise.inference.trees.bins import MAX_BINS, blank_edges
from foldwise.inference.trees.memory import aligned
from foldwise.inference.trees.replaying import BATCH, MAX_SPLITS, Script, replay
from foldwise.inference.trees.walking import NODE, Forest, link_nodes, walk

MIN_REPLAY_ROWS = 32
_SPLIT_FIELDS = ("feature", "threshold", "missing_right", "leaf")
_DTYPES = {
    "base": np.float64,
    "sizes": np.int32,
    "feature": np.int32,
    "threshold": np.float32,
    "missing_right": np.bool_,
    "leaf": np.int32,
    "values": np.float32,
}


@dataclass(frozen=True, eq=False)
class Trees:
    """A sum of trees, stored one after another with their splits in an order of growth.

    A tree starts as leaf 0. Its split k moves the rows of `leaf` whose `feature` exceeds `threshold` (or is
    missing, if `missing_right`) to the new leaf k + 1. If `values` has one column, tree t adds to output
    t % outputs. Otherwise every tree adds to all the outputs.
    """

    columns: int  # Of the matrices that it predicts.
    base: np.ndarray  # (outputs,)
    sizes: np.ndarray  # (trees,): the number of splits in each.
    feature: np.ndarray  # (splits,), like the next three.
    threshold: np.ndarray
    missing_right: np.ndarray
    leaf: np.ndarray
    values: np.ndarray  # (splits + trees, 1 or outputs): a row for each leaf.

    def __post_init__(self) -> None:
        object.__setattr__(self, "columns", int(self.columns))
        for name, dtype in _DTYPES.items():
            object.__setattr__(self, name, np.ascontiguousarray(getattr(self, name), dtype))
        if not (self._shapes_agree() and self._splits_are_sound()):
            raise ValueError("These arrays do not describe trees: the model is damaged")

    def __reduce__(self) -> Any:
        # What is cached for predicting holds addresses, which mean nothing to a copy.
        return Trees, tuple(getattr(self, field.name) for field in fields(self))

    @property
    def rounds(self) -> int:
        return len(self.sizes) * self.values.shape[1] // len(self.base)

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Raw scores, (rows, outputs), for a matrix of any layout whose values are finite or NaN."""
        X = np.asarray(X, np.float32)
        if X.ndim != 2 or X.shape[1] != self.columns:
            raise ValueError(f"X has shape {X.shape}, but must have {self.columns} columns")
        if not X.flags.aligned:
            X = X.copy()
        raw = np.empty((len(X), len(self.base)))
        forest = self._forest  # Held here, since another thread may replace the cached one.
        if len(X) >= MIN_REPLAY_ROWS and (script := self._script):
            replay(forest.address, script.address, X, aligned((2 * script.pages, BATCH), np.uint8), raw)
        else:
            walk(forest.address, X, raw)
        return raw

    def first(self, rounds: int) -> Trees:
        """A copy with no more than this many rounds."""
        if rounds < 0:
            raise ValueError(f"rounds={rounds!r} must be 0 or more")
        sizes = self.sizes[: rounds * len(self.base) // self.values.shape[1]].copy()
        splits = int(sizes.sum())
        kept = {name: getattr(self, name)[:splits].copy() for name in _SPLIT_FIELDS}
        return replace(self, sizes=sizes, values=self.values[: splits + len(sizes)].copy(), **kept)

    def used_columns(self) -> np.ndarray:
        return np.flatnonzero(np.bincount(self.feature))

    def _shapes_agree(self) -> bool:
        splits, outputs = int(self.sizes.sum()), len(self.base)
        leaves = splits + len(self.sizes)
        return (
            self.base.ndim == self.sizes.ndim == 1
            and outputs > 0
            and self.sizes.min(initial=0) >= 0
            and all(getattr(self, name).shape == (splits,) for name in _SPLIT_FIELDS)
            and self.values.shape in ((leaves, 1), (leaves, outputs))
        )

    def _splits_are_sound(self) -> bool:
        newest_leaf = np.arange(len(self.leaf)) - np.repeat(self._first_splits(), self.sizes)
        has_leaf = (self.leaf >= 0) & (self.leaf <= newest_leaf)
        has_column = (self.feature >= 0) & (self.feature < min(self.columns, 2**30))
        return bool((has_leaf & has_column & ~np.isnan(self.threshold)).all())

    def _first_splits(self) -> np.ndarray:
        return np.cumsum(self.sizes, dtype=np.int64) - self.sizes

    @cached_property
    def _forest(self) -> Forest:
        trees, splits = len(self.sizes), len(self.leaf)
        arrays = {name: getattr(self, name) for name in _DTYPES}
        forest = Forest(
            **arrays | {"missing_right": self.missing_right.view(np.uint8)},
            trees=trees,
            splits=splits,
            outputs=len(self.base),
            width=self.values.shape[1],
            nodes=aligned((splits * NODE + trees,), np.int32),
        )
        link_nodes(forest.address, np.empty(self.sizes.max(initial=0) + 1, np.int64))
        return forest

    @cached_property
    def _script(self) -> Script | None:
        if self.sizes.max(initial=0) > MAX_SPLITS:
            return None
        bits = self.threshold.view(np.int32).astype(np.int64)
        keys = (self.feature.astype(np.int64) << 32) + np.where(bits < 0, ~bits, bits + 2**31)
        distinct, which = np.unique(keys, return_inverse=True)
        columns = distinct >> 32
        places = (np.arange(len(distinct)) - np.searchsorted(columns, columns)) % (MAX_BINS - 1) + 1
        page_column = columns[places == 1].astype(np.int32)
        page, place = (np.cumsum(places == 1) - 1)[which], places[which]
        edges = blank_edges(len(page_column))
        edges[page, place] = self.threshold
        return Script(
            pages=len(edges),
            page_column=page_column,
            edges=edges,
            first_split=self._first_splits(),
            offset=(2 * page + self.missing_right) * BATCH,
            limit=(place - self.missing_right - 128).astype(np.int8),
        )
