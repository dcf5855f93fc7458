"""Charts of the searches: the score against each hyperparameter, and the learning curves."""

import re
from typing import Any

import numpy as np

from foldwise.evaluation.results import Evaluation, FamilyScore, TrialScore
from foldwise.report.charts import scales
from foldwise.report.charts.canvas import MARKED, SMALL, Canvas
from foldwise.report.charts.colours import BLUE, GREY, ORANGE

_MOST_PANELS = 16  # for one family


def draw_searches(canvas: Canvas, found: Evaluation) -> dict[str, dict[str, str]]:
    """For each family, the name of each hyperparameter's chart."""
    title, panels = found.titles[found.metric], {}
    for family in found.families:
        name = family.family
        trials = [each for each in found.trials if each.family == name and each.status != "failed"]
        searched = [key for key, written in family.space.items() if isinstance(written, list | dict)]
        varied = [key for key in searched if len({repr(trial.settings.get(key)) for trial in trials}) > 1]
        panels[name] = {key: _chart_name(name, key) for key in varied[:_MOST_PANELS]}
        for key, chart in panels[name].items():
            _hyperparameter(canvas, chart, key, family.space[key], trials)
        if family.best_round:
            _learning_curve(canvas, family, title)
    return panels


def _chart_name(family: str, key: str) -> str:
    return re.sub(r"[^\w-]", "_", f"search-{family}-{key}")


def _hyperparameter(canvas: Canvas, chart: str, key: str, written: Any, trials: list[TrialScore]) -> None:
    """On the first folds, which every trial ran. `trials` are best first."""
    values: list[Any] = [trial.settings.get(key) for trial in trials]
    if isinstance(written, list) or not all(isinstance(value, int | float) for value in values):
        options = sorted({repr(v): v for v in values}.values(), key=_order)
        places = np.array([options.index(value) for value in values], dtype=float)
        texts = [str(option).lower() if isinstance(option, bool) else str(option) for option in options]
        across = scales.names(key, texts, max(19 // len(options), 3))
    elif "log" in next(iter(written)) and min(values) > 0:
        places = np.log10(values)
        across = scales.logarithms(key, places)
    else:
        places = np.array(values, dtype=float)
        across = scales.numbers(key, places, ticks=3)
    scores = np.array([trial.pilot_score for trial in trials])
    is_complete = np.array([trial.status == "complete" for trial in trials])
    with canvas.chart(chart, across, scales.numbers("", scores, ticks=3), SMALL) as axes:
        axes.plot(places[~is_complete], scores[~is_complete], "o", color=GREY, markerfacecolor="none")
        axes.plot(places[is_complete], scores[is_complete], "o", color=BLUE)
        axes.plot(places[:1], scores[:1], "o", color=ORANGE, markersize=7)


def _order(option: Any) -> tuple[float, str]:
    return (option, "") if isinstance(option, int | float) else (np.inf, str(option))


def _learning_curve(canvas: Canvas, family: FamilyScore, title: str) -> None:
    curves = [("Validation", family.validation_curve, BLUE), ("Training", family.training_curve, GREY)]
    across = scales.numbers("Boosting round", curves[0][1].rounds, [0, family.best_round])
    up = scales.numbers(title, *(curve.scores for _, curve, _ in curves))
    with canvas.chart(f"learning-{family.family}", across, up, legend_rows=1) as axes:
        for label, curve, colour in curves:
            axes.plot(curve.rounds, curve.scores, color=colour, label=label)
        axes.axvline(family.best_round or 0, label="Stop", **MARKED)
