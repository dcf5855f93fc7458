"""The tables and the chart of docs/benchmarks.md."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

DOCS = Path(__file__).parents[1] / "docs"
EFFORTS = ("quick", "standard", "thorough")
NAMES = {
    **{effort: f"foldwise {effort}" for effort in EFFORTS},
    "autogluon_best": "AutoGluon best_quality",
    "autogluon_best_v150": "AutoGluon best_quality_v150",
    "flaml": "FLAML",
    "textbook": "RandomizedSearchCV",
}
BUDGET = 120


def publish(path: Path, known: Path | None) -> None:
    results = pd.read_csv(path)
    if known is not None:
        results = pd.concat([results, pd.read_csv(known).rename(columns={"peer": "learner"})])
    fill("long", _against_long_budgets(results))
    results = results[results.learner.isin(list(NAMES)) & (results.budget <= BUDGET)]
    results = results.drop_duplicates(["table", "learner"]).set_index(["table", "learner"])
    loss, wall = results.loss.unstack(), results.wall.unstack()
    best = loss.drop(columns=list(EFFORTS), errors="ignore").min(axis=1)
    ratios = loss.div(best, axis=0)[[learner for learner in NAMES if learner in loss]]
    fill("summary", _summary(ratios, wall))
    fill("tables", _by_table(ratios, wall, best))
    fill("latency", _latency(results))
    fill("checks", _checks(results.xs("standard", level="learner")))
    _draw(ratios, wall)


def markdown(frame: pd.DataFrame) -> str:
    rows = [list(frame.columns), ["---", *["---:"] * (frame.shape[1] - 1)], *frame.astype(str).to_numpy()]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _geometric_mean(values: pd.Series) -> float:
    return float(np.exp(np.log(values.dropna()).mean()))


def _summary(ratios: pd.DataFrame, wall: pd.DataFrame) -> pd.DataFrame:
    rows = [
        (NAMES[name], ratio.count(), f"{_geometric_mean(ratio):.3f}", f"{ratio.max():.3f}",
         f"{_geometric_mean(wall[name]):.0f}", f"{wall[name].max():.0f}")
        for name, ratio in ratios.items()
    ]  # fmt: skip
    return pd.DataFrame(rows, columns=["", "Tables", "Loss", "Worst table", "Seconds", "Slowest table"])


def _by_table(ratios: pd.DataFrame, wall: pd.DataFrame, best: pd.Series) -> pd.DataFrame:
    cells = ratios.map("{:.3f}".format) + wall[ratios.columns].map(" ({:.0f} s)".format)
    cells = cells.where(ratios.notna(), "").rename(columns=NAMES)
    cells.insert(0, "Best peer's loss", best.map("{:.6g}".format))
    return cells.rename_axis("Table").reset_index()


def _against_long_budgets(results: pd.DataFrame) -> pd.DataFrame:
    peers = results[(results.learner == "autogluon_best") & (results.budget > BUDGET)].set_index("table")
    columns = {"AutoGluon's loss": peers.loss.map("{:.6g}".format) + peers.wall.map(" ({:,.0f} s)".format)}
    for effort in [effort for effort in ("standard", "thorough") if effort in set(results.learner)]:
        ours = results[results.learner == effort].set_index("table").reindex(peers.index)
        ratios = ours.loss / peers.loss
        columns[NAMES[effort]] = ratios.map("{:.3f}".format) + ours.wall.map(" ({:.0f} s)".format)
    return pd.DataFrame(columns).rename_axis("Table").reset_index()


def _latency(results: pd.DataFrame) -> pd.DataFrame:
    columns = {}
    for column, title in (("batch_ms", "10,000 rows"), ("row_ms", "One row")):
        times = results[column].unstack()[["standard", "autogluon_best"]].dropna()
        times.loc["geometric mean"] = times.apply(_geometric_mean)
        columns[f"{title}, ms"] = times.standard.map("{:,.1f}".format)
        columns[f"{title}, AutoGluon"] = times.autogluon_best.map("{:,.0f}".format)
        columns[f"{title}, ratio"] = (times.autogluon_best / times.standard).map("{:.1f}x".format)
    return pd.DataFrame(columns).rename_axis("Table").reset_index()


def _checks(ours: pd.DataFrame) -> pd.DataFrame:
    figures = {
        "`cv` loss over test loss": ours.cv_loss / ours.loss,
        "Coverage of the 0.9 intervals": ours.coverage,
        "The same, in the worst quarter of the predictions": ours.least_coverage,
        "`explain`'s share of the run": ours.explain_share,
        "`foldwise predict` on the test rows, from start to exit, seconds": ours.command_s,
    }
    rows = [
        (name, each.count(), *(f"{value:.3f}" for value in (_geometric_mean(each), each.min(), each.max())))
        for name, each in figures.items()
    ]
    return pd.DataFrame(rows, columns=["", "Tables", "Geometric mean", "Lowest", "Highest"])


def fill(name: str, frame: pd.DataFrame) -> None:
    page = DOCS / "benchmarks.md"
    block = re.compile(f"(?<=<!-- {name} -->\n).*?(?=<!-- end -->)", re.DOTALL)
    page.write_text(block.sub(lambda _: markdown(frame) + "\n", page.read_text(), count=1))


def _draw(ratios: pd.DataFrame, wall: pd.DataFrame) -> None:
    figure = Figure(figsize=(8, 4.4), layout="constrained")
    axes = figure.subplots()
    colours = ["#6baed6", "#2171b5", "#08306b", "#e6550d", "#fdae6b", "#31a354", "#777777"]
    for name, ratio in ratios.items():
        colour = colours[list(NAMES).index(name)]
        axes.scatter(wall[name], ratio, s=12, color=colour, alpha=0.45, linewidths=0)
        middle = _geometric_mean(wall[name]), _geometric_mean(ratio)
        axes.scatter(*middle, s=130, color=colour, edgecolors="white", label=NAMES[name], zorder=3)
    axes.axhline(1, color="#444444", linewidth=0.7)
    axes.set(xscale="log", xlabel="Wall time in seconds", ylabel="Test loss over the best peer's")
    axes.set_xticks(ticks := [15, 30, 60, 120, 240], map(str, ticks))
    axes.set_title("Small dots are tables, large ones geometric means. Lower left is better.", fontsize=10)
    axes.minorticks_off()
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside right center", frameon=False, fontsize=9)
    figure.savefig(DOCS / "images/accuracy.png", dpi=130)
