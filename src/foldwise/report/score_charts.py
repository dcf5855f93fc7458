"""Charts of how the model does on held-out rows."""

import numpy as np

from foldwise.report import scales
from foldwise.report.canvas import BLUE, COLOURS, DASHED, GREY, MARKED, ORANGE, PALE, Canvas
from foldwise.report.summary import Record


def draw_scores(canvas: Canvas, found: Record) -> None:
    if found["regression"]:
        _errors(canvas, found["regression"])
        _coverage(canvas, found["regression"], found["model"]["interval"])
        return
    classification = found["classification"]
    if classification["curves"]:
        _ranking(canvas, classification)
    if classification["thresholds"]:
        _thresholds(canvas, classification["thresholds"], found["model"]["threshold"])
    _reliability(canvas, classification, found["model"]["calibration"])


def _ranking(canvas: Canvas, classification: Record) -> None:
    """With many classes, each has a thin line under their mean."""
    curves, sizes = classification["curves"], np.sum(classification["confusion"], axis=1)
    grid = np.linspace(0, 1, len(curves[0]["roc"]))
    prevalence = np.mean([sizes[curve["class"]] for curve in curves]) / sizes.sum()
    for name, key, across, up, chance in (
        ("roc", "roc", "False positive rate", "True positive rate", [0, 1]),
        ("precision-recall", "precision", "Recall", "Precision", [prevalence] * 2),
    ):
        lines = np.array([curve[key] for curve in curves])
        with canvas.chart(name, scales.shares(across), scales.shares(up)) as axes:
            axes.plot([0, 1], chance, **DASHED)
            if len(lines) > 1:
                apart = np.pad(lines, ((0, 0), (0, 1)), constant_values=np.nan).ravel()
                axes.plot(np.tile([*grid, np.nan], len(lines)), apart, color=PALE, linewidth=0.8)
            axes.plot(grid, lines.mean(axis=0), color=BLUE)

    lift = 10 * np.diff(np.mean([curve["gains"] for curve in curves], axis=0)[:: len(grid) // 10])
    deciles = scales.names("Decile, from the highest score down", list(map(str, range(1, 11))), 2)
    with canvas.chart("lift", deciles, scales.numbers("Lift", lift, [0, 1])._replace(low=0)) as axes:
        axes.vlines(range(10), 0, lift, color=BLUE, linewidth=18)
        axes.axhline(1, **DASHED)


def _thresholds(canvas: Canvas, curves: Record, threshold: float) -> None:
    grid, across = np.linspace(0, 1, len(curves["recall"])), scales.shares("Threshold")
    with canvas.chart("threshold", across, scales.shares(""), legend_rows=1) as axes:
        axes.axvline(threshold, **DASHED)
        for name, colour in zip(("precision", "recall", "f1"), COLOURS, strict=False):
            axes.plot(grid, np.array(curves[name], dtype=float), color=colour, label=name.capitalize())
    if "cost" in curves:
        with canvas.chart("cost", across, scales.numbers("Cost per row", curves["cost"], [0])) as axes:
            axes.axvline(threshold, **DASHED)
            axes.plot(grid, curves["cost"], color=BLUE)


def _reliability(canvas: Canvas, classification: Record, method: str) -> None:
    across, up = scales.shares("Stated probability"), scales.shares("Observed rate")
    lines = [("before", GREY, "Before"), ("after", BLUE, "After")][method == "none" :]
    with canvas.chart("calibration", across, up, legend_rows=len(lines) - 1) as axes:
        axes.plot([0, 1], [0, 1], **DASHED)
        for key, colour, label in lines:
            curve = classification[key]
            axes.plot(curve["predicted"], curve["observed"], "o-", color=colour, label=label)


def _errors(canvas: Canvas, regression: Record) -> None:
    predicted, observed = (np.array(regression["points"][key]) for key in ("predicted", "observed"))
    dots: Record = {"marker": "o", "linestyle": "", "markersize": 3.5, "markeredgewidth": 0, "alpha": 0.4}
    means, both = regression["deciles"], scales.numbers("Predicted", predicted, observed)
    with canvas.chart("predictions", both, both._replace(label="Actual")) as axes:
        axes.plot([both.low, both.high], [both.low, both.high], **DASHED)
        axes.plot(predicted, observed, color=BLUE, **dots)
        axes.plot(means["predicted"], means["observed"], "o-", color=ORANGE, markersize=4, linewidth=1.5)

    label, residuals = "Actual less predicted", observed - predicted
    across, up = scales.numbers("Predicted", predicted), scales.numbers(label, residuals, [0])
    with canvas.chart("residuals", across, up) as axes:
        axes.axhline(0, **DASHED)
        axes.plot(predicted, residuals, color=BLUE, **dots)

    edges, shares = regression["residuals"]["edges"], regression["residuals"]["shares"]
    up = scales.numbers("Share of rows", shares, [0], write=scales.percent)._replace(low=0)
    with canvas.chart("residual-sizes", scales.numbers(label, edges), up) as axes:
        axes.vlines(np.convolve(edges, [0.5, 0.5], "valid"), 0, shares, color=BLUE, linewidth=6.5)


def _coverage(canvas: Canvas, regression: Record, wanted: float) -> None:
    covered = regression["coverage_by_quarter"]
    texts = [f"{name} ({share:.0%})" for name, share in zip(("Q1", "Q2", "Q3", "Q4"), covered, strict=False)]
    across = scales.names("Quarter of the predictions, lowest first", texts, 12)
    with canvas.chart("coverage", across, scales.shares("Coverage")._replace(low=0)) as axes:
        axes.vlines(range(len(covered)), 0, covered, color=BLUE, linewidth=36)
        axes.axhline(wanted, **MARKED)
