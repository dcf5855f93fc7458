"""Charts of a forecast's backtest."""

from foldwise.evaluation.results import Evaluation
from foldwise.report.charts import scales
from foldwise.report.charts.canvas import MARKED, Canvas
from foldwise.report.charts.colours import BLUE, GREY


def draw_backtest(canvas: Canvas, found: Evaluation) -> None:
    if not (backtest := found.backtest):
        return
    course = backtest.course
    across = (scales.days if course.is_dates else scales.numbers)(str(found.data.time), course.times)
    up = scales.numbers(found.target, course.predicted, course.observed)
    with canvas.chart("backtest", across, up, legend_rows=1) as axes:
        axes.plot(course.times, course.observed, color=GREY, linewidth=1.5, label="Actual")
        axes.plot(course.times, course.predicted, color=BLUE, linewidth=1.5, label="Forecast")
        if course.test_from is not None:
            axes.axvline(course.test_from, label="Start of the test", **MARKED)

    steps = [(each.first + each.last) / 2 for each in backtest.by_horizon]
    ours, theirs = ([getattr(each, name) for each in backtest.by_horizon] for name in ("score", "rival"))
    across = scales.numbers("Steps ahead", steps, [1, backtest.horizon])
    with canvas.chart(
        "horizon", across, scales.numbers(found.titles[found.metric], ours, theirs, [0]), legend_rows=1
    ) as axes:
        axes.plot(steps, theirs, "o-", color=GREY, label="Last season")
        axes.plot(steps, ours, "o-", color=BLUE, label="Forecast")
