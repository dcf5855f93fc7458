"""What `foldwise predict` learns about its input on the way: notices, drift and scores."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np

from foldwise.core import metrics
from foldwise.core.errors import listing
from foldwise.core.seeds import generator
from foldwise.core.wording import counted, number
from foldwise.inference.model import Model
from foldwise.monitoring.drift import DriftMeter
from foldwise.monitoring.outcomes import known_outcomes
from foldwise.schema.conform import Conformed, Notice, describe_notices

_MOST_SCORED_CELLS = 4_000_000  # rows x classes; past this, a random share of the rows is scored
_MOST_NOTICES = 10


class Monitor:
    """Its memory is bounded, however many rows go by."""

    def __init__(self, model: Model) -> None:
        self._model, self._drift = model, DriftMeter(model.profile)
        self._notices: Counter[Notice] = Counter()
        self._kept: list[np.ndarray] = []  # a row holds a random rank, the target, the weight, the prediction
        self._share, self._rng = 1.0, generator("scored rows")

    def add(self, batch: Conformed, values: np.ndarray) -> None:
        self._drift.add(batch.frame, values)
        self._notices += batch.counts
        if self._model.schema.target.name not in batch.frame:
            return
        outcomes = known_outcomes(batch.frame, self._model.schema)
        self._notices += outcomes.notices
        rank = self._rng.random(len(outcomes.rows))
        scored = np.column_stack([rank, outcomes.y, outcomes.weight, values[outcomes.rows]])
        self._kept.append(scored[rank < self._share])
        while sum(map(len, self._kept)) * values.shape[1] > _MOST_SCORED_CELLS:
            self._share /= 2
            self._kept = [part[part[:, 0] < self._share] for part in self._kept]

    def result(self) -> dict[str, Any]:
        """The content of `--report`."""
        drift, model = asdict(self._drift.result()), self._model
        scored = np.concatenate(self._kept) if self._kept else np.empty((0, 4))
        y, weight, values = scored[:, 1], scored[:, 2], scored[:, 3:]
        return {
            "rows": drift.pop("rows"),
            "scored_rows": len(y),
            "metrics": metrics.scores(model.task, y, values, weight, model.postprocessor.threshold) or None,
            "notices": describe_notices(self._notices),
            "drift": drift,
        }


def describe(result: dict[str, Any]) -> Iterator[str]:
    notices, drift = result["notices"], result["drift"]
    yield from notices[:_MOST_NOTICES]
    if len(notices) > _MOST_NOTICES:
        yield f"There are {len(notices) - _MOST_NOTICES:,} more notices, which --report lists."
    if result["metrics"]:
        scores = ", ".join(f"{name} {number(value)}" for name, value in result["metrics"].items())
        yield f"Scores on {counted(result['scored_rows'], 'row')}: {scores}"
    if drift["outside_range"]:
        counts = Counter({name: shift["outside_range"] for name, shift in drift["features"].items()})
        rows, columns = counted(drift["outside_range"], "row"), listing(dict((+counts).most_common()))
        yield f"Outside the training range, where trees cannot extrapolate: {rows}. See {columns}."
    yield _describe_drift(drift)


def _describe_drift(drift: dict[str, Any]) -> str:
    if not drift["alarm"]:
        return "No drift from the training data was found."
    shifts = {repr(name): shift for name, shift in drift["features"].items()}
    alarms = [
        (shift["psi"], name)
        for name, shift in (shifts | {"the score": drift["score"]}).items()
        if shift["alarm"]
    ]
    worst = ", ".join(f"{name} (PSI {psi:.2f})" for psi, name in sorted(alarms, reverse=True)[:5])
    return f"Drift from the training data in {worst}{f' and {len(alarms) - 5:,} more' * (len(alarms) > 5)}."
