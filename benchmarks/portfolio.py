"""Learn the portfolio: the settings that each family tries first, by the size of the table.

    python benchmarks/portfolio.py ARENA LIBRARY [--search] [--leave-out] [--write]

--search fits many settings on each of ARENA's tables, and keeps their predictions in the folder LIBRARY. It
can be stopped and resumed. The settings are then chosen greedily, each for what it adds to the ensemble of
those before it, on training rows alone. --leave-out scores each table with a portfolio learned from the
others, and --write replaces src/foldwise/tuning/portfolio.py.
"""

import argparse
import hashlib
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from arena import SPLIT, elo
from runs import Table
from scipy.optimize import nnls
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from foldwise.api.keywords import as_content
from foldwise.core import metrics
from foldwise.core.progress import Console
from foldwise.families.base import BoostedFamily
from foldwise.families.registry import find_family
from foldwise.inference.member import Member, blend
from foldwise.project.validation import parse_params
from foldwise.schema.target import encode_target
from foldwise.selection import ensemble
from foldwise.tuning.budget import Budget
from foldwise.tuning.cache import FoldCache
from foldwise.tuning.fitting import FitRequest, run_fold, run_pilot, trimmed
from foldwise.tuning.space import parse_space
from foldwise.tuning.starts import SMALL_ROWS, starts_of
from foldwise.tuning.strategies import RandomSearch
from foldwise.tuning.target import fit_correction, fitting_targets
from foldwise.workflow.ingest import ingest
from foldwise.workflow.split import split

DRAWS = {"booster": 34, "mlp": 14, "forest": 3}
KEPT = {"booster": 12, "mlp": 5, "forest": 2}
# Narrower than the families' own spaces, where those hold choices that are there for users to ask for.
NARROWED = {
    "booster": {
        "features": ["plain", "engineered", "engineered", "smooth"],
        "extra_trees": [False, True, True],
    },
    "mlp": {"features": ["embedded", "enriched"], "optimizer": "adam", "activation": ["relu", "silu"]},
    "forest": {},
}
MOST_ROWS, MOST_TEST_ROWS = 20_000, 20_000
OTHER_SIZE = 0.5  # the weight of a table of the other size; either size alone has too few tables
ALL_FOLDS_BELOW = 2500  # rows; a larger table is fitted on the first two folds of a trial
MODULE = Path(__file__).parents[1] / "src/foldwise/tuning/portfolio.py"


def candidates() -> list[tuple[str, str, dict]]:
    """The family, the origin and the settings. Today's portfolio takes part, so a new one only refines it."""
    found = []
    for name, count in DRAWS.items():
        family = find_family(name, None)
        space = parse_space(family.space | NARROWED[name])
        starts = [start for rows in (0, SMALL_ROWS) for start in starts_of(family, space, rows)]
        search = RandomSearch(
            family.defaults, list({json.dumps(s): s for s in starts}.values()), space, seed=1
        )
        origins = ["default"] + ["start"] * (search.starts - 1) + ["draw"] * count
        found += [(name, origin, search.propose(at, [])) for at, origin in enumerate(origins)]
    return found


def search(table: Table, folder: Path) -> None:
    train, test = (pd.read_parquet(table.folder / f"{part}.parquet") for part in ("train", "test"))
    train = train.sample(min(len(train), MOST_ROWS), random_state=0).sort_index()
    params = parse_params(as_content({"data": {"task": table.task}, "split": SPLIT}, "rows", table.target))
    console = Console(is_silent=True)
    typed = ingest(params, console, train, test[:MOST_TEST_ROWS])
    plan, training, _ = split(typed, params, console)
    cache, matrix = FoldCache(training, params.features), training.rows.encoder.encode(typed.take(plan.test))
    folds = [0, 1, 2, 3, 4] if len(train) < ALL_FOLDS_BELOW else [3, 4]
    task, (y, _) = training.rows.task, training.truth(folds)
    folder.mkdir(parents=True, exist_ok=True)
    np.savez(folder / "truth", y=y, test=encode_target(typed.take(plan.test), typed.schema), rows=len(train))

    def fit(name: str, origin: str, drawn: dict) -> None:
        about = json.dumps([name, origin, drawn])
        if (file := folder / f"{hashlib.sha256(about.encode()).hexdigest()[:12]}.npz").exists():
            return
        budget = Budget(find_family(name, None), training, "standard")
        target = drawn.get("target") if drawn.get("target") in fitting_targets(task, y) else "plain"
        request = FitRequest(name, None, 0, budget.afford(drawn | {"target": target}, []))
        pilot = run_pilot(cache, request, folds[-2:])
        results = [run_fold(cache, request, fold, pilot.checkpoints) for fold in folds[:-2]] + pilot.results
        predictions = np.concatenate([result.predictions for result in results], axis=1)
        best = np.argmin([metrics.loss(task, y, prediction, None) for prediction in predictions])
        rounds, correction = pilot.checkpoints[best], fit_correction(task, target, y, predictions[best], None)
        fits = [trimmed(result.fit, rounds) for result in results]
        tested = blend([Member(name, 0, request.settings, rounds, 1.0, correction, fits)], matrix)
        family, shape = budget.family, budget.shape(request.settings)
        work = family.work(request.settings, shape)
        if isinstance(family, BoostedFamily):
            work = family.round_work(request.settings, shape) * pilot.curve.rounds[-1]
        share = 5 * work / (budget.total / family.share)
        np.savez(file, about=about, valid=correction.apply(predictions[best]), test=tested, share=share)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda candidate: fit(*candidate), candidates()))


@dataclass
class Library:
    """One table's predictions, by candidate."""

    name: str
    truth: dict
    fits: dict[str, dict]

    @classmethod
    def at(cls, folder: Path) -> Library:
        files = [dict(np.load(file)) for file in sorted(folder.glob("*.npz")) if file.stem != "truth"]
        return cls(folder.name, dict(np.load(folder / "truth.npz")), {str(f["about"]): f for f in files})

    def __post_init__(self) -> None:
        """A blend's squared error is a quadratic form in its weights, so trying one takes microseconds."""
        valid, y = np.array([fit["valid"] for fit in self.fits.values()]), self.truth["y"][:, None]
        errors = valid - (y if valid.shape[2] == 1 else y == np.arange(valid.shape[2]))
        thirds = [errors[:, start::3].reshape(len(errors), -1) for start in range(3)]
        self._products = np.array([third @ third.T for third in thirds])
        alone = self._products.sum(axis=0).diagonal()
        self._products /= np.quantile(alone, 0.4) - alone.min()  # so that every table counts alike
        self._places = {about: at for at, about in enumerate(self.fits)}
        self.loss = cache(self._loss)

    @property
    def is_small(self) -> bool:
        return self.truth["rows"] < SMALL_ROWS

    def _loss(self, chosen: frozenset[str]) -> float:
        """Of each third of the rows, under the weights that are best for the other two."""
        at = sorted(self._places[about] for about in chosen)
        products, total = self._products[:, at][:, :, at], 0.0
        for held in products:
            others = products.sum(axis=0) - held
            root = np.linalg.cholesky(others + 1e-4 * others.trace() / len(at) * np.eye(len(at)))
            weights = nnls(root.T, np.linalg.solve(root, np.ones(len(at))))[0]
            total += weights @ held @ weights / weights.sum() ** 2
        return total

    def test_error(self, chosen: list[str], budget: float) -> float:
        """Of the ensemble of as many of the chosen as a share of the standard budget affords."""
        fits = []
        for name in DRAWS:
            family = find_family(name, None)
            own = [self.fits[about] for about in chosen if json.loads(about)[0] == name]
            affordable = 1 + np.searchsorted(np.cumsum([fit["share"] for fit in own]), budget * family.share)
            fits += own[: max(affordable, family.least_trials // (2 if budget < 1 else 1))]
        width, y = fits[0]["valid"].shape[1], self.truth["test"]
        kind = {1: "regression", 2: "binary"}.get(width, "multiclass")
        task = metrics.Task(
            kind, tuple(range(width * (width > 1))), metric="log_loss" if width > 1 else "rmse"
        )
        families = [json.loads(str(fit["about"]))[0] for fit in fits]
        weights = ensemble.select(task, self.truth["y"], None, [fit["valid"] for fit in fits], families)
        blended = np.tensordot(weights, [fit["test"] for fit in fits], 1)
        return 1 - roc_auc_score(y, blended[:, 1]) if width == 2 else metrics.loss(task, y, blended, None)


def of_origin(libraries: list[Library], origin: str) -> list[str]:
    return [about for about in libraries[0].fits if json.loads(about)[1] == origin]


def choose(libraries: list[Library], is_small: bool) -> list[str]:
    """The defaults, then again and again the candidate that gains the most for the root of its work."""
    chosen, left = of_origin(libraries, "default"), dict(KEPT)
    cost = {about: np.mean([each.fits[about]["share"] for each in libraries]) for about in libraries[0].fits}

    weights = [1 if each.is_small == is_small else OTHER_SIZE for each in libraries]

    def worth(now: np.ndarray, about: str) -> float:
        gains = now - [each.loss(frozenset([*chosen, about])) for each in libraries]
        # One table's windfall must not decide. Where nothing gains, the least harm is worth the most.
        gain = np.average(np.arcsinh(20 * gains), weights=weights)
        return gain / (cost[about] + 0.02) ** 0.5 if gain > 0 else gain

    while options := [about for about in cost if about not in chosen and left[json.loads(about)[0]]]:
        chosen.append(
            max(options, key=partial(worth, np.array([each.loss(frozenset(chosen)) for each in libraries])))
        )
        left[json.loads(chosen[-1])[0]] -= 1
    return chosen


def leave_out(libraries: list[Library], published: pd.DataFrame) -> pd.DataFrame:
    """The Elo of each order of trials, within two budgets, on the tables that the search took whole."""
    errors: dict[tuple[str, float], dict[str, float]] = {}
    learned = {is_small: choose(libraries, is_small) for is_small in (True, False)}
    for held in (each for each in libraries if each.truth["rows"] < MOST_ROWS):
        others = [each for each in libraries if each is not held]
        orders = {"learned without the table": choose(others, held.is_small)}
        orders["learned with it"] = learned[held.is_small]
        for seed in range(5):
            draws = np.random.default_rng(seed).permutation(of_origin(libraries, "draw")).tolist()
            orders[f"random draws {seed}"] = of_origin(libraries, "default") + draws
        for (how, order), budget in product(orders.items(), (0.25, 1)):
            errors.setdefault((how, budget), {})[held.name] = held.test_error(order, budget)
    field = published.pivot(index="table", columns="method", values="error").dropna(axis=1)
    ratings = {
        key: elo(field.loc[list(each)].assign(us=pd.Series(each)))["us"] for key, each in errors.items()
    }
    table = pd.Series(ratings).unstack()
    return table.groupby(table.index.str.rstrip(" 0123456789")).mean().round()


def write(libraries: list[Library]) -> None:
    orders = {size: choose(libraries, size == "small")[len(DRAWS) :] for size in ("small", "large")}
    chosen = {size: list(map(json.loads, order)) for size, order in orders.items()}
    lines = ['"""The settings that families try first. benchmarks/portfolio.py writes this file."""\n']
    lines.append("PORTFOLIO: dict[str, dict[str, list[tuple]]] = {")
    for name in DRAWS:
        space = parse_space(find_family(name, None).space | NARROWED[name])
        keys = [key for key, dimension in space.items() if len(dimension.grid()) > 1]
        lines += [f"    {json.dumps(name)}: {{", f'        "keys": [{tuple(keys)}],']
        for size, entries in chosen.items():
            rows = [tuple(settings[key] for key in keys) for family, _, settings in entries if family == name]
            lines += [f'        "{size}": [', *(f"            {row}," for row in rows), "        ],"]
        lines.append("    },")
    MODULE.write_text("\n".join([*lines, "}\n"]))
    subprocess.run([sys.executable, "-m", "ruff", "format", MODULE], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("arena", type=Path, metavar="ARENA")
    parser.add_argument("library", type=Path, metavar="LIBRARY")
    for option in ("--search", "--leave-out", "--write"):
        parser.add_argument(option, action="store_true")
    options = parser.parse_args()
    threadpool_limits(1)
    tables = [Table.at(path.parent) for path in sorted(options.arena.glob("*/table.json"))]
    for table in tables * options.search:
        search(table, options.library / table.folder.name)
        print(table.folder.name, flush=True)
    libraries = [Library.at(options.library / table.folder.name) for table in tables]
    if options.leave_out:
        print(leave_out(libraries, pd.read_csv(options.arena / "published.csv")))
    if options.write:
        write(libraries)


if __name__ == "__main__":
    main()
