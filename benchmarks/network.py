"""Train the same network with foldwise and with PyTorch, on one core, and print Markdown.

    python benchmarks/network.py --torch PYTHON

PYTHON is the interpreter of an environment that has torch and numpy. Both get the same rows, embeddings,
layers, dropout, batches and number of steps. Times are CPU seconds, the best of three, without compiling.
"""

import argparse
import json
import subprocess
import time
import timeit
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from publishing import markdown
from threadpoolctl import threadpool_limits

from foldwise.network.inputs import Inputs
from foldwise.network.losses import Objective
from foldwise.network.optimizers import RULES
from foldwise.network.training import BATCHES, Settings, Training

ROWS, FEATURES, BINS, ROUNDS = 8192, 16, 16, 16
CASES = [
    Settings(units=64, batch_size=64),
    *(Settings(units=128, optimizer=name) for name in RULES),
    Settings(units=256, layers=3),
]


def make_rows(seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Friedman's first function, standardised, with some columns of noise."""
    rng = np.random.default_rng(seed)
    x = rng.random((ROWS, FEATURES))
    y = 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2 + 10 * x[:, 3] + 5 * x[:, 4]
    return ((x - 0.5) * 12**0.5).astype(np.float32), (y + rng.normal(size=ROWS) - 14.4) / 5


def ours(settings: Settings, inputs: Inputs, rows: dict[str, np.ndarray]) -> dict[str, float]:
    trained = []

    def train() -> None:
        trained.append(Training(inputs, rows["train"], rows["y"], None, Objective("identity"), settings))
        for _ in range(ROUNDS):
            trained[-1].train_round()

    seconds = min(timeit.repeat(train, timer=time.process_time, number=1, repeat=3))
    errors = trained[-1].raw_scores(rows["test"]).ravel() - rows["y_test"]
    return {"seconds": seconds, "rmse": float(np.sqrt(np.mean(errors**2)))}


def theirs(settings: Settings, python: Path, rows: Path) -> dict[str, float]:
    task = asdict(settings) | {
        "pace": RULES[settings.optimizer].pace,
        "bins": BINS,
        "steps": ROUNDS * BATCHES,
    }
    script = Path(__file__).with_name("network_torch.py")
    return json.loads(subprocess.check_output([python, script, rows, json.dumps(task)]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--torch", type=Path, required=True, metavar="PYTHON")
    python = parser.parse_args().torch
    (train, y), (test, y_test) = make_rows(0), make_rows(1)
    inputs = Inputs.of(train, BINS)
    rows = {"train": inputs.code(train), "y": y, "test": inputs.code(test), "y_test": y_test}
    lines = []
    with TemporaryDirectory() as scratch, threadpool_limits(1):
        np.savez(saved := Path(scratch, "rows.npz"), **rows)
        for case in CASES:
            own, peer = ours(case, inputs, rows), theirs(case, python, saved)
            lines.append(
                {
                    "Network": f"{case.layers} x {case.units}, batch {case.batch_size}, {case.optimizer}",
                    "Seconds": f"{own['seconds']:.3f}",
                    "PyTorch's": f"{peer['seconds']:.3f}",
                    "Speed-up": f"{peer['seconds'] / own['seconds']:.1f}x",
                    "Test RMSE": f"{own['rmse']:.3f}",
                    "PyTorch's RMSE": f"{peer['rmse']:.3f}",
                }
            )
    print(markdown(pd.DataFrame(lines)))


if __name__ == "__main__":
    main()
