"""A forecast's features: each series' own past, as it was known some steps before a row.

A row's *lead* is how many steps ahead it is forecast. In training the leads are spread over the horizon, so
one model serves them all. Values are given relative to the row's *scale*, a rough forecast from the series'
level and season, so one model also serves series of any size.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from foldwise.core.errors import FoldwiseError
from foldwise.core.wording import counted
from foldwise.schema.columns import Schema
from foldwise.schema.related.calendar import Holidays, calendar_features, steps_of
from foldwise.schema.related.description import HISTORY, Aggregate, Forecast, Window
from foldwise.schema.related.events import Cores, Events
from foldwise.schema.related.joining import known_times
from foldwise.schema.related.keys import Keys, check_match

SCALE = f"{HISTORY}: scale"
LEAD = f"{HISTORY}: steps ahead"
LAST_SEASON = f"{HISTORY}: last season"  # no feature, but the forecast that the model must beat
_NEW_SERIES = 20


def history_schema(schema: Schema) -> Schema:
    """The columns that a history must have."""
    names = (*schema.keys, schema.target.name)
    return replace(schema, columns=tuple(replace(schema[name], role="feature") for name in names))


class History:
    def __init__(self, schema: Schema, frame: pd.DataFrame, cores: Cores = "auto") -> None:
        assert schema.forecast
        self._forecast: Forecast = schema.forecast
        self._series_columns, self._cores = [schema[name] for name in schema.forecast.series], cores
        y = frame[schema.target.name].to_numpy(np.float64, na_value=np.nan)
        frame, self._y = frame[list(schema.keys)][np.isfinite(y)], y[np.isfinite(y)]
        self._keys, self._times = self._keys_of(frame), known_times(frame[self._forecast.time])
        self._steps = steps_of(self._times, self._forecast)
        self._holidays = Holidays(self._times, self._forecast) if self._forecast.holidays else None
        time = schema[self._forecast.time]
        if not (self._forecast.days < 1 and len(time.offsets or ()) > 1):  # summer time repeats an hour
            self._refuse_repeats(frame[time.name])

    def backtest_leads(self, rows: pd.DataFrame) -> np.ndarray:
        """Leads that look random, but depend on a row's series and step alone."""
        keys, steps = self._keys_of(rows), self._steps_of(rows)
        age = steps - self._of_series("min", keys)
        names = np.append(pd.util.hash_array(keys.distinct.to_numpy(object)), np.uint64(0))[keys.codes]
        draws = pd.util.hash_array(names + steps.astype(np.int64).astype(np.uint64))
        return 1.0 + draws % np.nan_to_num(age, nan=1).clip(1, self._forecast.horizon).astype(np.uint64)

    def following_leads(self, rows: pd.DataFrame) -> np.ndarray:
        """For test rows that follow this history, with a new origin after each horizon."""
        after = self._steps_of(rows) - self._of_series("max", self._keys_of(rows))
        return np.where(after > 0, (after - 1) % self._forecast.horizon + 1, self.backtest_leads(rows))

    def future_leads(self, rows: pd.DataFrame) -> np.ndarray:
        """New rows may use all the history before them."""
        check_match(self._keys_of(rows), self._keys, HISTORY, _NEW_SERIES)
        furthest = (
            self._steps_of(rows).max(initial=-np.inf) - self._steps.max(initial=-np.inf)
            if len(self._steps)
            else 0
        )
        if furthest > self._forecast.horizon:
            raise FoldwiseError(
                f"The rows reach {counted(int(furthest), 'step')} past the end of the history, but the "
                f"model's horizon is {self._forecast.horizon:,}. Pass a newer history with --related "
                "history=FILE, or train with a longer forecast.horizon."
            )
        return np.ones(len(rows))

    def features(self, rows: pd.DataFrame, leads: np.ndarray) -> dict[str, Any]:
        forecast, times = self._forecast, known_times(rows[self._forecast.time])
        keys, steps = self._keys_of(rows).codes_in(self._keys), steps_of(times, forecast)
        cutoffs = steps - leads + 1
        series = self._events(self._keys.codes)
        asked = dict(self._recent())
        found = self._ask(series, keys, cutoffs, asked | self._for_scale())
        lead = found["recency"] + leads - 1
        values = {name: found[name] for name in asked}
        others = {
            "steps ahead": lead,
            "share of zeros": found["zeros"],
            "steps known": found["known"],
        }
        scale, last_season = (found["short"] + found["long"]) / 2, values["last value"]

        for season in forecast.seasons:
            own, phase = (
                k * season + (s % season).astype(np.int64)
                for k, s in ((self._keys.codes, self._steps), (keys, steps))
            )
            asked = dict(self._seasonal(season))
            ordinary = self._events(np.where(self._holidays.is_day_off, -1, own) if self._holidays else own)
            seasonal = self._ask(
                ordinary, phase, cutoffs, asked | {"size": _mean("size", self._cycles(season))}
            )
            values |= {name: seasonal[name] for name in asked}
            if season == forecast.seasons[-1]:
                # A tenth of the usual size keeps the scale above zero in a season that has had only zeros.
                with np.errstate(invalid="ignore", divide="ignore"):
                    scale *= np.nan_to_num((seasonal["size"] / found["usual"] + 0.1) / 1.1, nan=1, posinf=1)
                (repeated,) = self._events(own).aggregate(phase, cutoffs, [_mean("y", 1)], self._cores)
                last_season = np.where(np.isnan(repeated), last_season, repeated)

        if forecast.year:
            values |= self._year_ago(series, keys, steps, cutoffs)
            for name in ("a year ago", "around a year ago"):
                others[f"{name}, over the level then"] = _ratio(values[name], values["level a year ago"])
        calendar = calendar_features(times, forecast)
        if self._holidays:
            holidays = Holidays(times, forecast)
            calendar |= holidays.features()
            values |= self._past_holidays(self._holidays, holidays, keys, cutoffs)

        scale = np.where(scale > 0, scale, np.nan)
        relative = {name: np.where(value == 0, 0, value / scale) for name, value in values.items()}
        made = relative | others | calendar | {"scale": scale, "last season": last_season}
        return {f"{HISTORY}: {name}": value for name, value in made.items()}

    def _recent(self) -> Iterator[tuple[str, Aggregate]]:
        yield "last value", _mean("y", 1)
        for count in sorted({2, 3, *self._forecast.levels} - {1}):
            yield f"mean of the last {count:,}", _mean("y", count)
        count = min(self._forecast.levels[1], 28)
        for statistic in ("lowest", "highest"):
            yield f"{statistic} of the last {count}", Aggregate(statistic, "y", Window(latest=count))

    def _for_scale(self) -> dict[str, Aggregate]:
        levels, season = self._forecast.levels, max(self._forecast.seasons, default=1)
        return {
            "recency": Aggregate("recency"),
            "known": Aggregate("count", None, Window(latest=levels[1])),
            "zeros": _mean("is zero", levels[-1]),
            "short": _mean("size", max(levels[1], season)),
            "long": _mean("size", levels[-1]),
            "usual": _mean("size", season * self._cycles(season)),
        }

    def _seasonal(self, season: int) -> Iterator[tuple[str, Aggregate]]:
        yield f"last value in a season of {season:,}", _mean("y", 1)
        for count in sorted({2, 4, self._cycles(season)}):
            yield f"mean of the last {count} in a season of {season:,}", _mean("y", count)

    def _cycles(self, season: int) -> int:
        """How many seasons show the seasonal pattern: a quarter of a year of weeks, or three years."""
        return 3 if season == self._forecast.year else 13

    def _year_ago(
        self, series: Events, keys: np.ndarray, steps: np.ndarray, cutoffs: np.ndarray
    ) -> dict[str, np.ndarray]:
        year, (near, level, *_) = self._forecast.year, self._forecast.levels
        asked = {
            "a year ago": (steps - year + 1, 1),
            "around a year ago": (steps - year + near // 2 * 2 + 1, near // 2 * 4 + 1),
            "level a year ago": (cutoffs - year, level),
        }
        return {
            name: np.where(
                end <= cutoffs,  # a horizon may be longer than a year
                series.aggregate(keys, end, [Aggregate("mean", "y", Window(span))], self._cores)[0],
                np.nan,
            )
            for name, (end, span) in asked.items()
        }

    def _past_holidays(
        self, past: Holidays, own: Holidays, keys: np.ndarray, cutoffs: np.ndarray
    ) -> dict[str, np.ndarray]:
        codes, names = pd.concat([past.occasions, own.occasions]).factorize()
        occasions = np.where(
            codes < 0, -1, np.append(self._keys.codes, keys).astype(np.int64) * len(names) + codes
        )
        then, now = np.split(occasions, [len(self._y)])
        days_off = self._events(np.where(past.is_day_off, self._keys.codes, -1))
        day = max(round(1 / self._forecast.days), 1)
        return self._ask(
            self._events(then), now, cutoffs, {"this occasion last time": _mean("y", day)}
        ) | self._ask(
            days_off,
            np.where(own.is_day_off, keys, -1),
            cutoffs,
            {"mean of the last 8 holidays": _mean("y", 8 * day)},
        )

    def _events(self, keys: np.ndarray) -> Events:
        y = pd.Series(self._y)
        return Events(keys, self._steps, {"y": y, "size": y.abs(), "is zero": y == 0})

    def _ask(
        self, events: Events, keys: np.ndarray, cutoffs: np.ndarray, asked: dict[str, Aggregate]
    ) -> dict[str, np.ndarray]:
        return dict(
            zip(asked, events.aggregate(keys, cutoffs, list(asked.values()), self._cores), strict=True)
        )

    def _keys_of(self, rows: pd.DataFrame) -> Keys:
        return Keys.of(rows, self._forecast.series, self._series_columns)

    def _steps_of(self, rows: pd.DataFrame) -> np.ndarray:
        return steps_of(known_times(rows[self._forecast.time]), self._forecast)

    def _of_series(self, end: str, keys: Keys) -> np.ndarray:
        """The first or last step that the history has of each row's series."""
        ends = pd.Series(self._steps).groupby(self._keys.codes).agg(end).drop(-1, errors="ignore")
        return ends.reindex(keys.codes_in(self._keys)).to_numpy(float)

    def _refuse_repeats(self, times: pd.Series) -> None:
        places = pd.DataFrame({"key": self._keys.codes, "step": self._steps})
        if len(repeats := np.flatnonzero(places.duplicated() & (places.key >= 0))):
            series = f" of {self._keys.distinct[places.key[repeats[0]]]!r}" * bool(self._forecast.series)
            raise FoldwiseError(
                f"A series needs one row for each step, but a step is repeated in {len(repeats):,} of the "
                f"rows, such as {times.iloc[repeats[0]]}{series}. List the columns that tell the series "
                "apart in forecast.series, or add up the rows of each step."
            )


def _mean(column: str, latest: int) -> Aggregate:
    return Aggregate("mean", column, Window(latest=latest))


def _ratio(value: np.ndarray, base: np.ndarray) -> np.ndarray:
    return value / np.where(base > 0, base, np.nan)
