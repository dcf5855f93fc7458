"""Charts of how the model does on held-out rows."""

import numpy as np

from foldwise.evaluation.results import Classification, Evaluation, RankingCurves, Regression, Threshold
from foldwise.report.charts import scales
from foldwise.report.charts.canvas import DASHED, MARKED, Canvas
from foldwise.report.charts.colours import BLUE, GREEN, GREY, INK, ORANGE, PALE, ClassStyles


def draw_scores(canvas: Canvas, found: Evaluation, styles: ClassStyles) -> None:
    if found.regression:
        _errors(canvas, found.regression)
        _coverage(canvas, found.regression, found.model.interval or 0)
    if classification := found.classification:
        if classification.curves:
            _ranking(canvas, classification.curves, styles)
        if classification.thresholds:
            _thresholds(canvas, classification, found.model.threshold or 0)
        _reliability(canvas, classification, found.model.calibration)


def _ranking(canvas: Canvas, curves: list[RankingCurves], styles: ClassStyles) -> None:
    """With many classes, each has a thin line under their mean."""
    grid, prevalence = (
        np.linspace(0, 1, len(curves[0].roc)),
        float(np.mean([curve.prevalence for curve in curves])),
    )
    charts: list[tuple[str, str, str, str, list[float]]] = [
        ("roc", "roc", "False positive rate", "True positive rate", [0, 1]),
        ("precision-recall", "precision", "Recall", "Precision", [prevalence] * 2),
        ("gains", "gains", "Share of rows called", "Share of positives caught", [0, 1]),
    ]
    for name, key, across, up, chance in charts:
        lines = {curve.index: getattr(curve, key) for curve in curves}
        with canvas.chart(name, scales.shares(across), scales.shares(up)) as axes:
            axes.plot([0, 1], chance, **DASHED)
            for index in sorted(lines, key=lambda index: index in styles.colours):
                colour = styles.colours.get(index, "#cfd4de")
                axes.plot(grid, lines[index], color=colour, linewidth=1 if len(lines) > 1 else 2)
            if len(lines) > 1:
                axes.plot(grid, np.mean(list(lines.values()), axis=0), color=INK)

    lift = 10 * np.diff(np.mean([curve.gains for curve in curves], axis=0)[:: len(grid) // 10])
    deciles = scales.names("Decile, from the highest score down", list(map(str, range(1, 11))), 2)
    with canvas.chart("lift", deciles, scales.numbers("Lift", lift, [0, 1])._replace(low=0)) as axes:
        colour = styles.colour(curves[0].index) if len(curves) == 1 else GREY
        axes.vlines(range(10), 0, lift, color=colour, linewidth=18)
        axes.axhline(1, **DASHED)


def _thresholds(canvas: Canvas, classification: Classification, chosen: float) -> None:
    rows: list[Threshold] = classification.thresholds
    thresholds, across = [row.threshold for row in rows], scales.shares("Threshold")
    with canvas.chart("threshold", across, scales.shares(""), legend_rows=1) as axes:
        axes.axvline(chosen, **DASHED)
        axes.plot(thresholds, [row.precision for row in rows], color=GREEN, label="Precision")
        axes.plot(thresholds, [row.recall for row in rows], color=ORANGE, label="Recall")
    if classification.cost:
        costs = [row.cost / rows[-1].called for row in rows]
        with canvas.chart("cost", across, scales.numbers("Cost per row", costs, [0])) as axes:
            axes.axvline(chosen, **DASHED)
            axes.plot(thresholds, costs, color=INK)


def _reliability(canvas: Canvas, classification: Classification, method: str | None) -> None:
    across, up = scales.shares("Stated probability"), scales.shares("Observed rate")
    after = BLUE if len(classification.confusion) == 2 else INK
    lines = [(classification.before, GREY, "Before"), (classification.after, after, "After")][
        method == "none" :
    ]
    with canvas.chart("calibration", across, up, legend_rows=len(lines) - 1) as axes:
        axes.plot([0, 1], [0, 1], **DASHED)
        for curve, colour, label in lines:
            axes.plot(curve.predicted, curve.observed, "o-", color=colour, label=label)


def _errors(canvas: Canvas, regression: Regression) -> None:
    bands = regression.bands
    predicted, observed, spread = np.array([bands.predicted, bands.observed, bands.spread])
    both = scales.numbers("Predicted", predicted, observed - spread, observed + spread)
    with canvas.chart("predictions", both, both._replace(label="Actual")) as axes:
        axes.fill_between(predicted, observed - spread, observed + spread, color=PALE, linewidth=0)
        axes.plot([both.low, both.high], [both.low, both.high], **DASHED)
        axes.plot(predicted, observed, "o-", color=BLUE, markersize=4, linewidth=1.5)

    label, errors = "Actual less predicted", observed - predicted
    up = scales.numbers(label, errors - spread, errors + spread, [0])
    with canvas.chart("residuals", scales.numbers("Predicted", predicted), up) as axes:
        axes.fill_between(predicted, errors - spread, errors + spread, color=PALE, linewidth=0)
        axes.axhline(0, **DASHED)
        axes.plot(predicted, errors, "o-", color=BLUE, markersize=4, linewidth=1.5)

    if histogram := regression.residuals:
        widths = np.diff(histogram.edges)
        heights = widths.min() / widths * histogram.shares  # a joined bar is wider, and so lower
        up = scales.numbers("Share of rows", heights, [0], write=scales.percent)._replace(low=0)
        with canvas.chart("residual-sizes", scales.numbers(label, histogram.edges), up) as axes:
            axes.stairs(heights, histogram.edges, color=BLUE, fill=True)


def _coverage(canvas: Canvas, regression: Regression, wanted: float) -> None:
    covered = regression.coverage_by_quarter
    texts = [f"{at} ({share:.0%})" for at, share in enumerate(covered, 1)]
    across = scales.names("Range of the prediction, lowest first", texts, 12)
    with canvas.chart("coverage", across, scales.shares("Coverage")._replace(low=0)) as axes:
        axes.vlines(range(len(covered)), 0, covered, color=BLUE, linewidth=36)
        axes.axhline(wanted, **MARKED)
