"""Compares random, grid and Bayesian search of the booster, at the same number of trials in the same space.

python benchmarks/strategies.py [--data FILE --target COLUMN] [--points 4] [--seeds 3]

The grid takes `--points` values of each of three hyperparameters. Losses are those of the best single trial,
relative to random search with the same seed, so lower is better. Work is what the search counted, which
racing lowers.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
from runs import run_stages, write_params

from foldwise.core.files import read_json
from foldwise.project import paths
from foldwise.tuning.space import parse_space

SPACE = {
    "max_leaves": {"log_int": [2, 256]},
    "min_samples_leaf": {"log_int": [1, 200]},
    "max_features": {"uniform": [0.05, 1]},
}
FIXED = {
    "features": "plain", "target": "plain", "learning_rate": 0.08, "l2_regularization": 1.0, "subsample": 0.8,
    "colsample": 1.0, "extra_trees": False, "shared_trees": False, "max_bins": 255,
}  # fmt: skip
STAGES = ["check", "ingest", "split", "tune booster", "train", "evaluate"]


def measure(data: Path, target: str, strategy: str, points: int, seed: int) -> dict[str, Any]:
    space: dict[str, Any] = SPACE
    if strategy == "grid":
        shares = [(step + 0.5) / points for step in range(points)]
        space = {name: [axis.at(share) for share in shares] for name, axis in parse_space(SPACE).items()}
    with TemporaryDirectory() as name:
        folder = Path(name)
        write_params(
            folder, data, target, split={"seed": seed}, search={"strategy": strategy},
            model={"ensemble": False, "calibration": "none"},
            families={"booster": {"trials": points ** len(SPACE), "space": FIXED | space}},
        )  # fmt: skip
        run_stages(folder, STAGES)
        trials, test = pd.read_csv(folder / paths.LEADERBOARD), read_json(folder / paths.METRICS)["test"]
    metric = "log_loss" if "log_loss" in test else "rmse"
    return {
        "trials": len(trials),
        "cv": trials[metric].min(),
        "test": test[metric],
        "work": trials.work.sum(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[1] / "data/raw/credit.csv")
    parser.add_argument("--target", default="Status")
    parser.add_argument("--points", type=int, default=4)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    runs = {
        strategy: pd.DataFrame(
            measure(options.data, options.target, strategy, options.points, seed)
            for seed in range(options.seeds)
        )
        for strategy in ("random", "grid", "bayesian")
    }
    print("| Strategy | Trials | Cross-validated loss | Test loss | Work |\n|---|---|---|---|---|")
    for strategy, found in runs.items():
        ratios = found / runs["random"]
        cells = [
            f"{ratios[key].mean():.3f} ({ratios[key].min():.3f} to {ratios[key].max():.3f})"
            for key in ("cv", "test", "work")
        ]
        print(f"| {strategy} | {found.trials.mean():.0f} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
