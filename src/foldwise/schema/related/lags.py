"""A forecast's features: each series' own past, as it was known at a row's origin.

Values are given relative to the row's *scale*, a rough forecast from the series' level and season, so one
model serves series of any size. Windows count values rather than steps, so a gap leaves them full.
"""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from foldwise.schema.related.calendar import Holidays, calendar_features, steps_of
from foldwise.schema.related.description import HISTORY, Aggregate, Window
from foldwise.schema.related.history import History
from foldwise.schema.related.joining import known_times

type Values = dict[str, np.ndarray]


def forecast_features(history: History, rows: pd.DataFrame, leads: np.ndarray) -> dict[str, Any]:
    times, forecast = known_times(rows[history.forecast.time]), history.forecast
    past = _Past(history, history.series_of(rows), steps_of(times, forecast), leads)
    values, calendar = past.recent() | past.seasonal() | past.year_ago, calendar_features(times, forecast)
    if history.holidays:
        holidays = Holidays(times, forecast)
        values |= past.on_holidays(history.holidays, holidays)
        calendar |= holidays.features()
    scale = past.scale()
    made = {
        "scale": scale,
        "steps ahead": past.overall["recency"] + leads - 1,
        **{name: np.where(value == 0, 0, value / scale) for name, value in values.items()},
        **{name: past.overall[name] for name in ("share of zeros", "steps known")},
        **past.moves(),
        **calendar,
        "last season": past.last_season(),
    }
    return {f"{HISTORY}: {name}": value for name, value in made.items()}


class _Past:
    """What the history knew at each row's origin, in the target's units."""

    def __init__(self, history: History, series: np.ndarray, steps: np.ndarray, leads: np.ndarray) -> None:
        self._history, self._forecast = history, history.forecast
        self._series, self._steps, self._cutoffs = series, steps, steps - leads + 1
        self._season = max(self._forecast.seasons, default=1)

    @cached_property
    def overall(self) -> Values:
        _, month, _, year = self._forecast.levels
        asked = {
            "recency": Aggregate("recency"),
            "steps known": Aggregate("count", None, Window(latest=max(month, 2 * self._season))),
            "share of zeros": _mean("is zero", year),
            "last value": _mean("y", 1),
            "recent size": _mean("size", max(month, self._season)),
            "lasting size": _mean("size", year),
            "size in these seasons": _mean("size", self._season * self._cycles(self._season)),
        }
        return self._of_series(self._cutoffs, asked)

    def recent(self) -> Values:
        levels = self._forecast.levels
        asked = {f"mean of the last {count:,}": _mean("y", count) for count in sorted({2, 3, *levels} - {1})}
        window = Window(latest=min(levels[1], 28))
        for end in ("lowest", "highest"):
            asked[f"{end} of the last {window.latest}"] = Aggregate(end, "y", window)
        return {"last value": self.overall["last value"]} | self._of_series(self._cutoffs, asked)

    def seasonal(self) -> Values:
        values: Values = {}
        for season in self._forecast.seasons:
            asked = {f"last value in a season of {season:,}": _mean("y", 1)}
            for count in sorted({2, 4, self._cycles(season)}):
                asked[f"mean of the last {count} in a season of {season:,}"] = _mean("y", count)
            values |= self._in_season(season, asked)
        return values

    @cached_property
    def year_ago(self) -> Values:
        year, (week, month, _, _) = self._forecast.year, self._forecast.levels
        reach, values = week // 2 * 2, {}
        spans = {
            "a year ago": (self._steps - year + 1, 1),
            "around a year ago": (self._steps - year + reach + 1, 2 * reach + 1),
            "level a year ago": (self._cutoffs - year, month),
        }
        for name, (end, span) in spans.items() if year else ():
            found = self._of_series(end, {name: Aggregate("mean", "y", Window(span))})[name]
            values[name] = np.where(end <= self._cutoffs, found, np.nan)  # a horizon may exceed a year
        return values

    def moves(self) -> Values:
        """How the series moved a year ago, between the same origin and the same step."""
        then = self.year_ago.get("level a year ago", np.nan)
        names = [name for name in ("a year ago", "around a year ago") if name in self.year_ago]
        return {f"{name}, over the level then": _ratio(self.year_ago[name], then) for name in names}

    def on_holidays(self, past: Holidays, own: Holidays) -> Values:
        history, day = self._history, max(round(1 / self._forecast.days), 1)
        codes, names = pd.concat([past.occasions, own.occasions]).factorize()
        occasions = np.where(codes < 0, -1, np.append(history.series, self._series) * len(names) + codes)
        then, now = np.split(occasions, [len(history.series)])
        values = history.aggregate(then, now, self._cutoffs, {"this occasion last time": _mean("y", day)})
        then, now = np.where(past.is_day_off, history.series, -1), np.where(own.is_day_off, self._series, -1)
        return values | history.aggregate(
            then, now, self._cutoffs, {"mean of the last 8 holidays": _mean("y", 8 * day)}
        )

    def scale(self) -> np.ndarray:
        """Halfway between the recent and the lasting size, times this step's share of the season."""
        sizes = self.overall
        own = self._in_season(self._season, {"size": _mean("size", self._cycles(self._season))})["size"]
        # A tenth of the usual size keeps the scale above zero at a step that has had only zeros.
        share = (np.nan_to_num(_ratio(own, sizes["size in these seasons"]), nan=1) + 0.1) / 1.1
        scale = (sizes["recent size"] + sizes["lasting size"]) / 2 * share
        return np.where(scale > 0, scale, np.nan)

    def last_season(self) -> np.ndarray:
        repeated = self._in_season(self._season, {"y": _mean("y", 1)}, with_holidays=True)["y"]
        return np.where(np.isnan(repeated), self.overall["last value"], repeated)

    def _cycles(self, season: int) -> int:
        """How many seasons show the seasonal pattern: three years, or else thirteen."""
        return 3 if season == self._forecast.year else 13

    def _of_series(self, cutoffs: np.ndarray, asked: dict[str, Aggregate]) -> Values:
        return self._history.aggregate(self._history.series, self._series, cutoffs, asked)

    def _in_season(self, season: int, asked: dict[str, Aggregate], with_holidays: bool = False) -> Values:
        """Of the values at the row's own place in the season, such as those of Mondays."""
        history = self._history
        then = history.series * season + (history.steps % season).astype(np.int64)
        if history.holidays and not with_holidays:
            then = np.where(history.holidays.is_day_off, -1, then)
        now = self._series * season + (self._steps % season).astype(np.int64)
        return history.aggregate(then, now, self._cutoffs, asked)


def _mean(column: str, latest: int) -> Aggregate:
    return Aggregate("mean", column, Window(latest=latest))


def _ratio(value: np.ndarray, base: Any) -> np.ndarray:
    return value / np.where(base > 0, base, np.nan)
