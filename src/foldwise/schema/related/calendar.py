"""What the date alone says about a row: its step, its place in the year, and the holidays around it."""

from typing import Any

import numpy as np
import pandas as pd

from foldwise.core.errors import FoldwiseError, suggest
from foldwise.schema.related.description import DAY, Forecast

_YEAR = 365.2425
_NEAR = 8  # steps from a holiday, beyond which all are alike


def steps_of(times: np.ndarray, forecast: Forecast) -> np.ndarray:
    """The whole number of the step that each time lies in."""
    if forecast.unit == "month":
        return times.astype("datetime64[us]").astype("datetime64[M]").astype(np.int64) // forecast.size
    return np.floor(times / (round(forecast.size * DAY) if forecast.unit == "day" else forecast.size) + 1e-6)


def calendar_features(times: np.ndarray, forecast: Forecast) -> dict[str, np.ndarray]:
    if forecast.unit == "number":
        return {}
    angle, days = 2 * np.pi * times / DAY / _YEAR, (times // DAY).astype(np.int64)
    features = {"sine of the year": np.sin(angle), "cosine of the year": np.cos(angle)}
    if forecast.days <= 1:
        features["weekend"] = 1.0 - np.is_busday(days.astype("datetime64[D]"))
    return features


class Holidays:
    """The public holidays of the years around some times."""

    def __init__(self, times: np.ndarray, forecast: Forecast) -> None:
        self._days, self._reach = (times // DAY).astype(np.int64), max(round(forecast.days), 1)
        years = np.unique(self._days.astype("datetime64[D]").astype("datetime64[Y]")).astype(int) + 1970
        listed = sorted(
            public_holidays(
                str(forecast.holidays), np.union1d(years - 1, np.append(years, years + 1))
            ).items()
        )
        dates = np.array([date for date, _ in listed], "datetime64[D]").astype(np.int64)
        self._dates = np.array([-np.inf, *dates, np.inf])
        self._names = np.array(["", *(name.partition(" (")[0] for _, name in listed), ""], object)
        self._next = np.searchsorted(self._dates, self._days)
        self._last = np.searchsorted(self._dates, self._days, "right") - 1
        self._until, self._since = self._dates[self._next] - self._days, self._days - self._dates[self._last]

    @property
    def is_day_off(self) -> np.ndarray:
        """Whether a step of a day or less lies in a holiday."""
        return (self._until == 0) & (self._reach == 1)

    @property
    def occasions(self) -> pd.Series:
        """Such as `Labor Day` or `before Labor Day`, and blank for an ordinary step."""
        upcoming, passed = self._names[self._next], self._names[self._last]
        cases = [
            self._until == 0,
            self._until <= np.minimum(self._since, self._reach),
            self._since <= self._reach,
        ]
        return pd.Series(
            np.select(cases, [upcoming, "before " + upcoming, "after " + passed], np.nan), dtype="str"
        )

    def features(self) -> dict[str, Any]:
        return {
            "holidays": (np.searchsorted(self._dates, self._days + self._reach) - self._next).astype(float),
            "occasion": self.occasions.fillna("ordinary").array,
            "days to a holiday": np.minimum(self._until, _NEAR * self._reach),
            "days since a holiday": np.minimum(self._since, _NEAR * self._reach),
        }


def public_holidays(place: str, years: np.ndarray) -> dict[Any, str]:
    import holidays

    country, _, region = place.upper().partition("-")
    known = holidays.list_supported_countries()
    if country not in known:
        raise FoldwiseError(
            f"forecast.holidays cannot be {place!r}. Give a country's ISO code, such as US or US-IL."
        )
    if region and region not in known[country]:
        raise FoldwiseError(
            f"forecast.holidays: {country} has no region {region!r}. {suggest(region, known[country])}"
        )
    # Left to itself, the package would name the holidays in the language of the machine.
    calendar = holidays.country_holidays(country)
    language = "en_US" if "en_US" in calendar.supported_languages else calendar.default_language
    return dict(holidays.country_holidays(country, region or None, years.tolist(), language=language))
