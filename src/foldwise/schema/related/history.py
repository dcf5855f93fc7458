"""The history of a forecast's series, and how far ahead of it each row lies.

A row's *lead* is the number of steps from its origin, the last step that it may know. In training the leads
are spread over the horizon, so one model serves them all.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from foldwise.core.errors import FoldwiseError
from foldwise.core.wording import counted
from foldwise.schema.columns import Schema
from foldwise.schema.related.calendar import Holidays, steps_of
from foldwise.schema.related.description import HISTORY, Aggregate, Forecast
from foldwise.schema.related.events import Cores, Events
from foldwise.schema.related.joining import known_times
from foldwise.schema.related.keys import NEW_KEYS, Keys, check_match


def history_schema(schema: Schema) -> Schema:
    """The columns that a history must have."""
    names = (*schema.keys, schema.target.name)
    return replace(schema, columns=tuple(replace(schema[name], role="feature") for name in names))


class History:
    """The rows that have a target. `series` and `steps` have a whole number for each."""

    def __init__(self, schema: Schema, frame: pd.DataFrame, cores: Cores = "auto") -> None:
        assert schema.forecast
        self.forecast: Forecast = schema.forecast
        self._series_columns, self._cores = [schema[name] for name in schema.forecast.series], cores
        y = frame[schema.target.name].to_numpy(np.float64, na_value=np.nan)
        frame, self._y = frame[list(schema.keys)][np.isfinite(y)], pd.Series(y[np.isfinite(y)])
        self._keys, self._has_matched = self._keys_of(frame), False
        time = schema[self.forecast.time]
        times = known_times(frame[time.name])
        self.series, self.steps = self._keys.codes.astype(np.int64), steps_of(times, self.forecast)
        self.holidays = Holidays(times, self.forecast) if self.forecast.holidays else None
        if not (self.forecast.days < 1 and len(time.offsets or ()) > 1):  # summer time repeats an hour
            self._refuse_repeats(frame[time.name])

    def series_of(self, rows: pd.DataFrame) -> np.ndarray:
        """Each row's series, or -1 for a new one."""
        return self._keys_of(rows).codes_in(self._keys).astype(np.int64)

    def aggregate(
        self, keys: np.ndarray, row_keys: np.ndarray, cutoffs: np.ndarray, asked: Mapping[str, Aggregate]
    ) -> dict[str, np.ndarray]:
        """Aggregates of `y`, its `size` and `is zero`, with the history grouped by `keys`."""
        events = Events(keys, self.steps, {"y": self._y, "size": self._y.abs(), "is zero": self._y == 0})
        return dict(
            zip(asked, events.aggregate(row_keys, cutoffs, list(asked.values()), self._cores), strict=True)
        )

    def backtest_leads(self, rows: pd.DataFrame) -> np.ndarray:
        """Leads that look random, but depend on a row's series and step alone."""
        keys, steps = self._keys_of(rows), self._steps_of(rows)
        age = steps - self._end_of_series(rows, "min")
        names = np.append(pd.util.hash_array(keys.distinct.to_numpy(object)), np.uint64(0))[keys.codes]
        draws = pd.util.hash_array(names + steps.astype(np.int64).astype(np.uint64))
        return 1.0 + draws % np.nan_to_num(age, nan=1).clip(1, self.forecast.horizon).astype(np.uint64)

    def following_leads(self, rows: pd.DataFrame) -> np.ndarray:
        """For test rows that follow this history, with a new origin after each horizon."""
        ends = np.nan_to_num(self._end_of_series(rows, "max"), nan=self.steps.max())
        after = self._steps_of(rows) - ends
        return np.where(after > 0, (after - 1) % self.forecast.horizon + 1, self.backtest_leads(rows))

    def future_leads(self, rows: pd.DataFrame) -> np.ndarray:
        """New rows may use all the history before them."""
        self._has_matched = self._has_matched or check_match(
            self._keys_of(rows), self._keys, HISTORY, NEW_KEYS
        )
        furthest = int(self._steps_of(rows).max() - self.steps.max()) if len(rows) and len(self.steps) else 0
        if furthest > self.forecast.horizon:
            raise FoldwiseError(
                f"The rows reach {counted(furthest, 'step')} past the end of the history, but the model's "
                f"horizon is {self.forecast.horizon:,}. Pass a newer history with --related history=FILE, "
                "or train with a longer forecast.horizon."
            )
        return np.ones(len(rows))

    def _keys_of(self, rows: pd.DataFrame) -> Keys:
        return Keys.of(rows, self.forecast.series, self._series_columns)

    def _steps_of(self, rows: pd.DataFrame) -> np.ndarray:
        return steps_of(known_times(rows[self.forecast.time]), self.forecast)

    def _end_of_series(self, rows: pd.DataFrame, end: str) -> np.ndarray:
        """The first or last step that the history has of each row's series."""
        ends = pd.Series(self.steps).groupby(self.series).agg(end).drop(-1, errors="ignore")
        return ends.reindex(self.series_of(rows)).to_numpy(float)

    def _refuse_repeats(self, times: pd.Series) -> None:
        is_repeat = pd.DataFrame({"series": self.series, "step": self.steps}).duplicated()
        if len(repeats := np.flatnonzero(is_repeat & (self.series >= 0))):
            series = f" of {self._keys.distinct[self.series[repeats[0]]]!r}" * bool(self.forecast.series)
            raise FoldwiseError(
                f"A series needs one row for each step, but a step is repeated in {len(repeats):,} of the "
                f"rows, such as {times.iloc[repeats[0]]}{series}. List the columns that tell the series "
                "apart in forecast.series, or add up the rows of each step."
            )
