"""Trees laid out for the compiled predictors."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from foldwise.inference.trees.bins import MAX_BINS, blank_edges
from foldwise.inference.trees.memory import aligned
from foldwise.inference.trees.replaying import BATCH, MAX_SPLITS, Script, replay
from foldwise.inference.trees.walking import NODE, Forest, link_nodes, walk

if TYPE_CHECKING:
    from foldwise.inference.trees.trees import Trees

MIN_REPLAY_ROWS = 32


class CompiledTrees:
    def __init__(self, trees: Trees) -> None:
        count, splits = len(trees.sizes), len(trees.leaf)
        self._arrays = arrays = trees.arrays
        self._first_splits = trees.first_splits
        self.forest = Forest(
            **arrays | {"missing_right": trees.missing_right.view(np.uint8)},
            trees=count,
            splits=splits,
            outputs=len(trees.base),
            width=trees.values.shape[1],
            nodes=aligned((splits * NODE + count,), np.int32),
        )
        link_nodes(self.forest.address, np.empty(trees.sizes.max(initial=0) + 1, np.int64))

    def predict(self, X: np.ndarray) -> np.ndarray:
        if not X.flags.aligned:
            X = X.copy()
        raw = np.empty((len(X), len(self._arrays["base"])))
        # The script is held here, since another thread may replace the cached one.
        if len(X) >= MIN_REPLAY_ROWS and (script := self._script):
            replay(self.forest.address, script.address, X, aligned((2 * script.pages, BATCH), np.uint8), raw)
        else:
            walk(self.forest.address, X, raw)
        return raw

    @cached_property
    def _script(self) -> Script | None:
        if self._arrays["sizes"].max(initial=0) > MAX_SPLITS:
            return None
        feature, threshold, missing_right = map(
            self._arrays.__getitem__, ("feature", "threshold", "missing_right")
        )
        bits = threshold.view(np.int32).astype(np.int64)
        keys = (feature.astype(np.int64) << 32) + np.where(bits < 0, ~bits, bits + 2**31)
        distinct, which = np.unique(keys, return_inverse=True)
        columns = distinct >> 32
        places = (np.arange(len(distinct)) - np.searchsorted(columns, columns)) % (MAX_BINS - 1) + 1
        page_column = columns[places == 1].astype(np.int32)
        page, place = (np.cumsum(places == 1) - 1)[which], places[which]
        edges = blank_edges(len(page_column))
        edges[page, place] = threshold
        return Script(
            pages=len(edges),
            page_column=page_column,
            edges=edges,
            first_split=self._first_splits,
            offset=(2 * page + missing_right) * BATCH,
            limit=(place - missing_right - 128).astype(np.int8),
        )
