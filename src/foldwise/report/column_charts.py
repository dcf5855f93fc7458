"""Charts of which columns matter, and how."""

import numpy as np

from foldwise.report import scales
from foldwise.report.canvas import BLUE, COLOURS, GREY, LARGE, Canvas
from foldwise.report.summary import Record, in_sentence

_MOST_BARS = 15


def draw_columns(canvas: Canvas, found: Record, explanation: Record) -> None:
    _importance(canvas, explanation["importance"], found["titles"])
    for at, curve in enumerate(explanation["dependence"]):
        _dependence(canvas, f"dependence-{at + 1}", curve, found, explanation["dependence"])


def _importance(canvas: Canvas, importance: Record, titles: dict[str, str]) -> None:
    columns = importance["columns"][:_MOST_BARS]
    means, spreads = (np.array([column[key] for column in columns]) for key in ("importance", "spread"))
    label = f"Rise in {in_sentence(titles[importance['metric']])}"
    across = scales.numbers(label, means - spreads, means + spreads, [0], ticks=4)
    up = scales.names("", [column["column"] for column in columns], 26, downwards=True)
    with canvas.chart("importance", across, up, (350, 60 + 19 * len(columns))) as axes:
        axes.axvline(0, color=GREY, linewidth=1)
        axes.hlines(up.ticks, 0, means, color=BLUE, linewidth=11)
        axes.hlines(up.ticks, means - spreads, means + spreads, color="#131c2e", linewidth=1.2)


def _dependence(canvas: Canvas, name: str, curve: Record, found: Record, curves: list[Record]) -> None:
    """All columns share one scale of the prediction, so a steeper line is a stronger effect."""
    is_regression, has_legend = found["task"] == "regression", found["task"] == "multiclass"
    effect = scales.numbers(
        "Mean prediction" if is_regression else "Mean probability",
        *(line["means"] for each in curves for line in each["lines"]),
        write=None if is_regression else scales.percent,
    )
    values, is_named = curve["values"], curve["kind"] in ("category", "boolean")
    if is_named:
        across, up = effect, scales.names("", values, 11 if has_legend else 18, downwards=True)
    else:
        make_scale = scales.days if curve["kind"] == "date" else scales.numbers
        across, up = make_scale(curve["column"], values), effect
    with canvas.chart(name, across, up, (LARGE[0], 210), legend_rows=2 * has_legend) as axes:
        for line, colour in zip(curve["lines"], COLOURS, strict=False):
            label = scales.clipped(found["classes"][line["output"]], 15) if has_legend else None
            if is_named:
                axes.plot(line["means"], up.ticks, "o", color=colour, markersize=7, label=label)
            else:
                axes.plot(values, line["means"], "o-", color=colour, markersize=3.5, label=label)
