"""A fit in progress. The caller adds rounds, and decides when to stop."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Thread

import numpy as np

from foldwise.booster.allocation import make_workspace, reserve
from foldwise.booster.binning import Binned
from foldwise.booster.kernels.grower import boost
from foldwise.booster.kernels.workspace import ON_DUTY, Rows
from foldwise.booster.objective import make_objective
from foldwise.booster.settings import Settings, require_integer
from foldwise.inference.trees.trees import Trees

VALUES_PER_THREAD = 250_000  # With less of the table than this, a thread mostly waits.
VALUES_PER_CALL = 200_000_000  # Python, and so Ctrl-C, gets a turn after about this much work.


class Boosting:
    """Gradient boosting on a binned matrix. For log loss, `y` holds class indices below `n_classes`."""

    def __init__(
        self,
        binned: Binned,
        y: np.ndarray,
        weight: np.ndarray | None,
        settings: Settings,
        n_classes: int = 0,
        valid: np.ndarray | None = None,
        threads: int = 1,
    ) -> None:
        require_integer("threads", threads, 1)
        objective = make_objective(binned.rows, y, weight, settings, n_classes)
        threads = max(1, min(threads, binned.codes.size // VALUES_PER_THREAD))
        valid = np.empty((0, binned.columns), np.float32) if valid is None else valid
        self._work = make_workspace(binned, objective, settings, valid, threads)
        self._edges, self._base, self._weight_unit = binned.edges, objective.base, objective.weight_unit
        self._trees_per_round = self._work.outputs // self._work.width
        tree_cost = (binned.rows + 256 * self._work.max_leaves) * (binned.columns + 8) * self._work.channels
        self._rounds_per_call = max(1, VALUES_PER_CALL // (tree_cost * self._trees_per_round))

    def grow(self, rounds: int) -> None:
        """Add rounds. The result does not depend on how they are spread over calls."""
        require_integer("rounds", rounds, 0)
        work = self._work
        for done in range(0, rounds, self._rounds_per_call):
            count = min(self._rounds_per_call, rounds - done)
            trees = count * self._trees_per_round
            reserve(work, work.read("tree") + trees, work.read("first_split") + trees * (work.max_leaves - 1))
            if work.threads == 1:
                boost(work.address, count, 0)
            else:
                with self._assistants():
                    boost(work.address, count, 0)

    def take_turns(self, terms: np.ndarray) -> None:
        """From now on, round r may split only on the two columns in `terms[r % len(terms)]`.

        A column that is named twice has the round to itself. `colsample` must leave a tree two columns.
        """
        work, turns = self._work, np.array(terms, np.int32).reshape(-1, 2)
        if work.active_count != min(2, work.usable_count) or not np.isin(turns, work.usable).all():
            raise ValueError("Turns need a colsample of two columns, and columns that are not constant")
        work.turns, work.turn_count = turns, len(turns)

    @property
    def rounds(self) -> int:
        return self._work.read("tree") // self._trees_per_round

    @property
    def train_raw(self) -> np.ndarray:
        """A copy of the training rows' raw scores, (rows, outputs)."""
        return _raw_scores(self._work.train)

    @property
    def valid_raw(self) -> np.ndarray:
        """A copy of the validation rows' raw scores, (rows, outputs)."""
        return _raw_scores(self._work.valid)

    @property
    def gains(self) -> np.ndarray:
        """Each column's total split gain, in the units of `min_gain`."""
        return self._work.gains * self._weight_unit

    def trees(self) -> Trees:
        work = self._work
        trees, splits = work.read("tree"), work.read("first_split")
        feature = work.split_column[:splits].copy()
        return Trees(
            columns=len(self._edges),
            base=self._base.copy(),
            sizes=work.sizes[:trees].copy(),
            feature=feature,
            threshold=self._edges[feature, work.split_bin[:splits]],
            missing_right=work.split_missing_right[:splits].astype(bool),
            leaf=work.split_leaf[:splits].copy(),
            values=work.values[: (splits + trees) * work.width].reshape(-1, work.width).copy(),
        )

    @contextmanager
    def _assistants(self) -> Iterator[None]:
        work, started = self._work, []
        work.signals[ON_DUTY] = True
        try:
            for number in range(1, work.threads):
                # The closure keeps the workspace alive for as long as the thread runs.
                thread = Thread(target=lambda number=number: boost(work.address, 0, number))
                thread.start()
                started.append(thread)
            yield
        finally:
            work.signals[ON_DUTY] = False
            for thread in started:
                thread.join()


def _raw_scores(rows: Rows) -> np.ndarray:
    return rows.raw[:, : rows.count].T.copy()
