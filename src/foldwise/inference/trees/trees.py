"""The format that all tree models share, and its predictor."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np

from foldwise.inference.tracing.traced import Traced

if TYPE_CHECKING:
    from foldwise.inference.trees.compiled import CompiledTrees

HAS_NUMBA = find_spec("numba") is not None  # An exported package may leave it out, and save 200 MB.
_WALKERS = 65_536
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
        if isinstance(X, Traced):
            return X.astype(np.float32).record("trees", len(self.base), self)[None]
        X = np.asarray(X, np.float32)
        if X.ndim != 2 or X.shape[1] != self.columns:
            raise ValueError(f"X has shape {X.shape}, but must have {self.columns} columns")
        return self.compiled.predict(X) if HAS_NUMBA else self._walk(X)

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        return {name: getattr(self, name) for name in _DTYPES}

    @property
    def first_splits(self) -> np.ndarray:
        """Where each tree's splits begin. Tree t's leaves begin t rows later in `values`."""
        return np.cumsum(self.sizes, dtype=np.int64) - self.sizes

    @cached_property
    def links(self) -> tuple[np.ndarray, np.ndarray]:
        """Each tree's root, and each split's (left, right) children: a split, or the complement of a leaf."""
        first_leaves = self.first_splits + np.arange(len(self.sizes))
        tree = np.repeat(np.arange(len(self.sizes)), self.sizes)
        divided = first_leaves[tree] + self.leaf
        # The splits of one leaf, in their order, are a chain of left children that ends in that leaf.
        order = np.argsort(divided, kind="stable")
        is_chained = np.diff(divided[order]) == 0
        left, heads = ~divided, ~np.arange(len(self.values))
        left[order[:-1][is_chained]] = order[1:][is_chained]
        leaves, starts = np.unique(divided, return_index=True)
        heads[leaves] = starts
        return heads[first_leaves], np.column_stack([left, heads[np.arange(len(tree)) + tree + 1]])

    @cached_property
    def compiled(self) -> CompiledTrees:
        from foldwise.inference.trees.compiled import CompiledTrees

        return CompiledTrees(self)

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
        newest_leaf = np.arange(len(self.leaf)) - np.repeat(self.first_splits, self.sizes)
        has_leaf = (self.leaf >= 0) & (self.leaf <= newest_leaf)
        has_column = (self.feature >= 0) & (self.feature < min(self.columns, 2**30))
        return bool((has_leaf & has_column & ~np.isnan(self.threshold)).all())

    def _walk(self, X: np.ndarray) -> np.ndarray:
        """Predict in NumPy: every row takes a step down every tree at once."""
        roots, children = self.links
        outputs, width = len(self.base), self.values.shape[1]
        raw = np.tile(self.base, (len(X), 1))
        step = max(_WALKERS // (len(roots) * width + 1), 1)
        for start in range(0, len(X), step):
            rows = X[start : start + step]
            cells, places = rows.ravel(), np.tile(roots, len(rows))
            offsets = np.repeat(np.arange(len(rows)) * self.columns, len(roots))
            active = np.flatnonzero(places >= 0)
            while len(active):
                splits = places[active]
                values = cells[offsets[active] + self.feature[splits]]
                goes_right = (values > self.threshold[splits]) | (
                    np.isnan(values) & self.missing_right[splits]
                )
                places[active] = reached = children.ravel()[2 * splits + goes_right]
                active = active[reached >= 0]
            scores = self.values[~places].reshape(len(rows), len(roots) * width)
            for output in range(outputs):
                raw[start : start + step, output] += scores[:, output::outputs].sum(axis=1, dtype=np.float64)
        return raw
