"""Checks foldwise's statistical claims on data with a known truth, and publishes the results in docs/.

python benchmarks/simulations.py [--runs 1000] [--only bootstrap calibration intervals drift gate ...]
"""

import argparse
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import studies
from publishing import fill, markdown
from studies import classes, numbers, swinging_classes, swinging_numbers

Line = dict[str, object]

RUNS = 1000
DEFAULT_FAMILIES = ("linear", "forest", "booster", "lightgbm", "xgboost", "mlp")
BOOTSTRAP_CASES = [  # title, source, rows, whether split.time is set
    ("two classes", classes, 200, False),
    ("two classes", classes, 1000, False),
    ("6% positives", partial(classes, lead=3.8), 500, False),
    ("groups of 10 copies", partial(classes, group=10), 1000, False),
    ("five classes", partial(classes, count=5), 300, False),
    ("thirty classes", partial(classes, count=30), 300, False),
    ("normal errors", numbers, 200, False),
    ("log-normal errors", partial(numbers, skew=0.4), 300, False),
    ("very skewed errors", partial(numbers, skew=0.6), 300, False),
    ("`split.time`, independent errors", numbers, 1500, True),
    ("`split.time`, errors that last for days", swinging_numbers, 1500, True),
    ("`split.time`, two classes with good and bad days", swinging_classes, 1500, True),
]


def bootstrap_lines(runs: int) -> Iterator[Line]:
    with ProcessPoolExecutor() as pool:
        started = [
            (title, rows, pool.submit(studies.bootstrap_coverage, source, rows, runs, by_time))
            for title, source, rows, by_time in BOOTSTRAP_CASES
        ]
    yield from (_coverage_line(title, rows, coverage.result()) for title, rows, coverage in started)
    paired = {name: studies.paired_coverage(name, 300, runs) for name in ("log_loss", "roc_auc", "accuracy")}
    yield _coverage_line("two equal models' difference", 300, paired)
    paired = {"rmse": studies.swinging_paired_coverage(1500, runs, by_time=True)}
    yield _coverage_line("the same with `split.time`, each off for days", 1500, paired)


def _coverage_line(title: str, rows: int, coverage: dict[str, float]) -> Line:
    ends = {"Lowest": min(coverage, key=coverage.get), "Highest": max(coverage, key=coverage.get)}
    cells = {end: f"{coverage[name]:.1%} `{name}`" for end, name in ends.items()}
    return {"Data": title, "Rows": rows, "Metrics": len(coverage)} | cells


def calibration_lines(runs: int) -> Iterator[Line]:
    for count in (2, 5):
        for distortion in studies.DISTORTIONS:
            chosen, before, after = studies.calibration_outcome(distortion, count, 3000, max(runs // 10, 1))
            yield {
                "Model": distortion,
                "Classes": count,
                "Excess log loss before": f"{before:.2%}",
                "After": f"{after:.2%}",
                "Chosen": ", ".join(f"{method} {times}" for method, times in chosen.most_common()),
            }


def interval_lines(runs: int) -> Iterator[Line]:
    for title, skew, power in [("normal", 0, 0), ("log-normal", 0.7, 1), ("log-normal, flat spread", 0.7, 0)]:
        for rows in (300, 1000, 10_000):
            quarters = studies.interval_coverage(skew, power, rows, max(runs // 5, 1))
            low, high = np.quantile(quarters.mean(axis=1), [0.05, 0.95])
            yield {
                "Errors": title,
                "Rows": rows,
                "Mean coverage": f"{quarters.mean():.3f}",
                "Middle 90% of runs": f"{low:.3f} to {high:.3f}",
                "By quarter": ", ".join(f"{share:.3f}" for share in quarters.mean(axis=0)),
            }


def drift_lines(runs: int) -> Iterator[Line]:
    cases = [
        (50, 1000, 0, 1),
        (1000, 20, 0, 1),
        (1000, 200, 0, 1),
        (1000, 200, 1493, 50),
        (300, 1_000_000, 0, 100),
    ]
    for training, rows, extra, cost in cases:
        count = max(runs // cost, 1)
        yield {
            "Training rows": training,
            "New rows": rows,
            "Columns": 7 + extra,
            "Runs": count,
            "False alarms": studies.drift_alarms(training, rows, extra, 0.0, count),
            "Alarms when one column moves by 1 SD": studies.drift_alarms(training, rows, extra, 1.0, count),
        }


def grouped_drift_lines(runs: int) -> Iterator[Line]:
    for count, size in [(50, 40), (3, 500), (500, 4)]:
        shifts = {"False alarms": 0, "Alarms when the clinics move by 2 SD": 2}
        alarms = {title: studies.clinic_alarms(count, size, shift, runs) for title, shift in shifts.items()}
        yield {"New clinics": count, "Rows each": size, "Runs": runs} | alarms


def gate_lines(runs: int) -> Iterator[Line]:
    count = max(runs // 5, 1)
    for title, kept, strength in [
        ("noise", 0, 2),
        ("noise, against a weak champion", 0, 0.6),
        ("as good", 1, 2),
    ]:
        line: Line = {"The current model is": title}
        for rows in (30, 60, 200, 1000):
            verdicts = [studies.verdict(rows, run, kept, strength=strength) for run in range(count)]
            promoted = sum(not (each.is_worse or each.needed_rows) for each in verdicts)
            line[f"Promoted on {rows:,} rows"] = f"{promoted} of {count}"
        yield line


def noise_lines(runs: int) -> Iterator[Line]:
    for metric in ("log_loss", "roc_auc"):
        sections = {"families": {name: {} for name in DEFAULT_FAMILIES}, "search": {"metric": metric}}
        reported = [studies.noise_auc(run, 600, 40, sections) for run in range(max(runs // 50, 1))]
        yield {
            "search.metric": metric,
            "Runs": len(reported),
            "Mean cv ROC AUC": f"{np.mean(reported):.3f}",
            "Lowest to highest": f"{min(reported):.3f} to {max(reported):.3f}",
        }


STUDIES = {
    "bootstrap": bootstrap_lines,
    "calibration": calibration_lines,
    "intervals": interval_lines,
    "drift": drift_lines,
    "grouped-drift": grouped_drift_lines,
    "gate": gate_lines,
    "noise": noise_lines,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=RUNS, help="with fewer, nothing is published")
    parser.add_argument("--only", nargs="+", choices=STUDIES, default=list(STUDIES))
    options = parser.parse_args()
    for name in options.only:
        table = pd.DataFrame(STUDIES[name](options.runs))
        print(f"{markdown(table)}\n", flush=True)
        if options.runs >= RUNS:
            fill(name, table)


if __name__ == "__main__":
    main()
