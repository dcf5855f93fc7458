"""How a forecast did from rolling origins, against repeating each series' last season."""

import numpy as np

from foldwise.core.privacy import FEWEST_ROWS
from foldwise.evaluation.held_out import HeldOut
from foldwise.evaluation.pooling import range_index, range_means
from foldwise.evaluation.results import Backtest, Course, HorizonScore
from foldwise.schema.related.description import LAST_SEASON, LEAD
from foldwise.schema.table import Table

_MOST_HORIZONS = 8
_HORIZON_ROWS = 30  # fewer would show only noise
_MOST_POINTS = 80


def describe_backtest(table: Table, parts: list[HeldOut]) -> Backtest | None:
    """`parts` are the out-of-fold rows and then any test rows. Rows of a series with no past are left out."""
    forecast, frame = table.schema.forecast, table.frame
    if forecast is None:
        return None
    repeated, leads = frame[LAST_SEASON].to_numpy(float), frame[LEAD].to_numpy(float)
    judged = parts[-1].take(np.isfinite(repeated[parts[-1].rows]))
    if len(judged) < FEWEST_ROWS:
        return None
    metric, ahead = judged.task.metric, leads[judged.rows].clip(max=forecast.horizon)

    def rival(part: HeldOut) -> np.ndarray:
        return repeated[part.rows, None]

    def horizon(is_in: np.ndarray) -> HorizonScore:
        part, steps = judged.take(is_in), ahead[is_in]
        scores = part.score(metric), part.score(metric, rival(part))
        return HorizonScore(int(steps.min()), int(steps.max()), len(part), *scores)

    ranges = (ahead - 1) * min(_MOST_HORIZONS, len(judged) // _HORIZON_ROWS) // forecast.horizon
    filled = [at for at, rows in zip(*np.unique_counts(ranges), strict=True) if rows >= FEWEST_ROWS]
    return Backtest(
        horizon=forecast.horizon,
        season=max(forecast.seasons, default=1),
        series=frame.groupby(list(forecast.series)).ngroups if forecast.series else 1,
        against_last_season=judged.compare(metric, judged.prediction, rival(judged)),
        by_horizon=[horizon(ranges == at) for at in filled],
        course=_course(parts, forecast.unit != "number"),
    )


def _course(parts: list[HeldOut], is_dates: bool) -> Course:
    times = np.concatenate([np.asarray(part.times) for part in parts])
    y, weight = (np.concatenate([getattr(part, name) for part in parts]) for name in ("y", "weight"))
    predicted, stretch = (
        np.concatenate([part.prediction[:, 0] for part in parts]),
        range_index(times, _MOST_POINTS),
    )
    forecast, actual, middles = (
        range_means(stretch, each, weight).tolist() for each in (predicted, y, times)
    )
    test_from = float(times[len(parts[0]) :].min()) if len(parts) > 1 else None
    return Course(forecast, actual, middles, is_dates, test_from)
