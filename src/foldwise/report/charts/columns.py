"""Charts of which columns matter, and how."""

import re
from typing import Any

import numpy as np

from foldwise.evaluation.results import Evaluation
from foldwise.inspection.results import Effect, Importance, Inspection
from foldwise.report.charts import scales
from foldwise.report.charts.canvas import LARGE, Canvas
from foldwise.report.charts.colours import GREY, INK, ClassStyles
from foldwise.report.names import told_apart
from foldwise.report.summary import in_sentence

_MOST_BARS = 15
_LETTERS = 28  # on each of the two lines of a column's name


def draw_columns(canvas: Canvas, found: Evaluation, inspection: Inspection, styles: ClassStyles) -> None:
    _importance(canvas, inspection.importance, found.titles)
    label = "Mean prediction" if found.regression else "Mean probability"
    _effects(canvas, "dependence", inspection.dependence, label, styles)
    if box := inspection.glass_box:
        unit = "log odds" if found.classification else "logarithm" if box.is_log else "prediction"
        _effects(canvas, "shape", box.shapes, f"Added to the {unit}", styles)


def effect_chart(prefix: str, number: int, column: str) -> str:
    """A chart's name, which is also its file's."""
    return "-".join([prefix, str(number), *re.findall("[A-Za-z0-9_]+", column)])[:60]


def _importance(canvas: Canvas, importance: Importance, titles: dict[str, str]) -> None:
    columns = importance.columns[:_MOST_BARS]
    means, spreads = np.array([(column.importance, column.spread) for column in columns]).T
    label = f"Rise in {in_sentence(titles[importance.metric])}"
    across = scales.numbers(label, means - spreads, means + spreads, [0], ticks=4)
    up = scales.names("", [column.column for column in columns], 2 * _LETTERS - 8, downwards=True)
    up = up._replace(texts=list(map(_in_two_lines, up.texts)))
    height = 60 + (27 if any("\n" in text for text in up.texts) else 19) * len(columns)
    with canvas.chart("importance", across, up, (350, height)) as axes:
        axes.axvline(0, color=GREY, linewidth=1)
        axes.hlines(up.ticks, 0, means, color="#5f7396", linewidth=11)
        axes.hlines(up.ticks, means - spreads, means + spreads, color=INK, linewidth=1.2)


def _in_two_lines(text: str) -> str:
    """Broken after a word, if both lines then fit."""
    places = [match.end() for match in re.finditer(r"[\W_]", text[:_LETTERS])]
    place = max((at for at in places if len(text) - at <= _LETTERS), default=_LETTERS)
    return text if len(text) <= _LETTERS else f"{text[:place]}\n{text[place:]}"


def _effects(canvas: Canvas, prefix: str, effects: list[Effect], label: str, styles: ClassStyles) -> None:
    """All columns share one scale, so a steeper line is a stronger effect."""
    if not effects:
        return
    means = [line.means for effect in effects for line in effect.lines]
    moved = scales.numbers(label, *means, write=scales.percent if label.endswith("probability") else None)
    titles = told_apart([effect.column for effect in effects], 40)
    for number, (effect, title) in enumerate(zip(effects, titles, strict=True), 1):
        is_named, has_legend = effect.kind in ("category", "boolean"), len(effect.lines) > 1
        if is_named:
            across, up = moved, scales.names(title, effect.values, 18, downwards=True)
        else:
            across, up = (
                (scales.days if effect.kind == "date" else scales.numbers)(title, effect.values),
                moved,
            )
        name, size = effect_chart(prefix, number, effect.column), (LARGE[0], 210)
        with canvas.chart(name, across, up, size, legend_rows=2 * has_legend) as axes:
            for line in effect.lines:
                style: dict[str, Any] = {
                    "color": styles.colour(line.output),
                    "label": styles.labels[line.output] if has_legend else None,
                }
                if is_named:
                    axes.plot(line.means, up.ticks, "o", markersize=7, **style)
                else:
                    axes.plot(effect.values, line.means, "o-", markersize=3.5, **style)
