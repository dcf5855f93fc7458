"""Adding the features of `forecast` to the training table, which is its own history."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from foldwise.core.errors import FoldwiseError
from foldwise.core.params import ForecastParams, Params
from foldwise.schema.columns import Column
from foldwise.schema.related.description import DAY, HISTORY, LAST_SEASON, LEAD, SCALE, Forecast
from foldwise.schema.related.generated import check_test_keys, with_generated
from foldwise.schema.related.history import History
from foldwise.schema.related.joining import known_times
from foldwise.schema.related.keys import Keys
from foldwise.schema.related.lags import forecast_features
from foldwise.schema.table import Table

_MONTH = 30.44  # days


def add_forecast(table: Table, params: Params) -> Table:
    if params.forecast == ForecastParams():
        return table
    _check(table, params)
    training, test = (
        table.frame[: len(table.frame) - table.own_test_rows],
        table.frame.tail(table.own_test_rows),
    )
    schema = replace(table.schema, forecast=_describe(table, training, params), scale=SCALE)
    history = History(schema, training, params.compute.cores)
    values = forecast_features(history, training, history.backtest_leads(training))
    if len(test):
        check_test_keys(table, schema.keys)
        whole = History(schema, table.frame, params.compute.cores)
        later = forecast_features(whole, test, history.following_leads(test))
        values = {name: pd.concat([pd.Series(values[name]), pd.Series(later[name])]).array for name in values}

    def column(name: str, cells: Any) -> Column:
        is_number = cells.dtype.kind == "f"
        made = Column(name, "number" if is_number else "category", sources=schema.keys, table=HISTORY)
        # The backtest reads these, whether or not the model does.
        is_kept_aside = name == LEAD and (name in params.data.ignore or pd.Series(cells).nunique() < 2)
        return replace(made, role="ignored") if name == LAST_SEASON or is_kept_aside else made

    columns = [column(*each) for each in values.items()]
    return with_generated(replace(table, schema=schema), values, columns, params.data.ignore)


def _check(table: Table, params: Params) -> None:
    roles = {table.schema[name].role for name in params.forecast.series}
    faults = {
        "needs forecast.horizon, the number of steps to forecast": params.forecast.horizon is None,
        "needs split.time. Name the column of dates there": params.split.time_column is None,
        "is for numbers. Set data.task to regression": table.schema.task != "regression",
        "scales each series itself. Remove data.exposure: its column stays a feature": params.data.exposure,
        f"makes the related table {HISTORY!r}. Rename yours": HISTORY in params.data.related,
        "cannot have the target, the weight or the time in forecast.series": roles & {"target", "weight"}
        or params.split.time in params.forecast.series,
    }
    for fault, is_found in faults.items():
        if is_found:
            raise FoldwiseError(f"params.yaml: a forecast {fault}.")


def _describe(table: Table, rows: pd.DataFrame, params: Params) -> Forecast:
    given, time = params.forecast, str(params.split.time_column)
    keys = Keys.of(rows, given.series, [table.schema[name] for name in given.series])
    if blanks := np.count_nonzero(keys.codes < 0):
        raise FoldwiseError(
            f"forecast.series is blank in {blanks:,} of the rows. Say which series they belong to."
        )
    times = known_times(rows[time])
    order = np.lexsort((times, keys.codes))
    apart = np.diff(times[order])[np.diff(keys.codes[order]) == 0]
    if not (apart > 0).any():
        raise FoldwiseError(
            f"No series has rows at two values of {time!r}. Check split.time and forecast.series."
        )
    unit, size = _step(apart[apart > 0], table.schema[time].kind == "date")
    if unit == "number" and given.holidays:
        raise FoldwiseError(
            f"forecast.holidays needs dates, but {time!r} holds numbers. Remove it, or give dates."
        )
    forecast = Forecast(time, tuple(given.series), int(given.horizon or 1), unit, size, (), given.holidays)
    return replace(forecast, seasons=(given.season,) if given.season else _seasons(forecast))


def _step(apart: np.ndarray, is_date: bool) -> tuple[Literal["day", "month", "number"], float]:
    """The commonest time between a series' rows."""
    lengths, counts = np.unique(apart.round(9), return_counts=True)
    usual = float(lengths[counts.argmax()])
    if not is_date:
        return "number", usual
    months = round(usual / DAY / _MONTH)
    is_by_calendar = months and abs(usual / DAY - months * _MONTH) < 3 and (lengths % usual).any()
    return ("month", months) if is_by_calendar else ("day", usual / DAY)


def _seasons(forecast: Forecast) -> tuple[int, ...]:
    """A day and a week for short steps, and a year for long ones."""
    if forecast.days > 1:
        return (forecast.year,) * (forecast.year > 1)
    return tuple(steps for days in (1, 7) if (steps := round(days / forecast.days)) > 1)
