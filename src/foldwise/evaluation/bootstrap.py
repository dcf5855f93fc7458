"""95% intervals for scores and for their differences, from resampling split groups or stretches of time.

Plain percentiles cover too rarely. Losses are skewed, so they get the studentised bootstrap. Rank and
label metrics crowd against 1, so they get a Wilson interval with the bootstrap's variance.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy.special import stdtrit

from foldwise.core.metrics import (
    METRICS,
    ROW_LOSSES,
    Scorer,
    describe,
    score,
    scorer,
    scores,
    squared_deviations,
    weights_or_ones,
)
from foldwise.core.seeds import generator
from foldwise.core.task import Task
from foldwise.evaluation.results import Estimate
from foldwise.evaluation.sampling import Sample

_STUDENTISED_RESAMPLES = 1999
_FEWEST_RESAMPLES, _MOST_RESAMPLES = 50, 300
_CELL_BUDGET = 20_000_000  # resamples x rows x classes
_MOST_CELLS = 5_000_000  # in one resample; past this, a share of the groups stands in for all
_FEWEST_SAMPLED_GROUPS = 500
_HEAVIEST_TAIL = 0.8  # at 1, the tail would have no mean


def intervals(
    task: Task,
    y: np.ndarray,
    prediction: np.ndarray,
    weight: np.ndarray | None,
    groups: np.ndarray | None,
    threshold: float,
    seed: int,
    times: np.ndarray | None = None,
) -> dict[str, Estimate]:
    """An estimate for each metric of `scores`. Without `groups`, each row is one."""
    values = scores(task, y, prediction, weight, threshold)
    sample = Sample.of(weights_or_ones(weight, len(y)), groups, times)
    if sample.count < 2:
        return {name: Estimate(value, math.nan, math.nan) for name, value in values.items()}
    rng = generator(seed, "bootstrap")
    smooth = [name for name in values if describe(name, task).kind == "smooth"]
    bounds = _studentised_bounds(smooth, task, y[sample.rows], prediction[sample.rows], sample, rng)
    for name in [name for name in values if name not in smooth]:

        def prepare(rows: np.ndarray, name: str = name) -> Scorer:
            return scorer(name, task, y[rows], prediction[rows], threshold)

        evidence = _supporting_groups(name, task, y[sample.rows], sample)
        bias, margin = _resample(prepare, sample, _passes(name, task), evidence, rng)
        bounds[name] = values[name] - margin, values[name] + margin
        if name in METRICS:  # the user's own need not lie between 0 and 1
            bounds[name] = _share_bounds(name, values[name], bias, margin, evidence)
    return {
        name: Estimate(value, min(bounds[name][0], value), max(bounds[name][1], value))
        for name, value in values.items()
    }


def paired_difference(
    name: str,
    task: Task,
    y: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    weight: np.ndarray | None,
    groups: np.ndarray | None,
    seed: int,
    thresholds: tuple[float, float] = (0.5, 0.5),
    times: np.ndarray | None = None,
) -> Estimate:
    """By how much `first` is better than `second` on the same rows. NaN if the metric is undefined."""
    sign = 1 if describe(name, task).higher_is_better else -1
    value = sign * (
        score(name, task, y, first, weight, thresholds[0])
        - score(name, task, y, second, weight, thresholds[1])
    )
    sample = Sample.of(weights_or_ones(weight, len(y)), groups, times)
    if sample.count < 2 or math.isnan(value):
        return Estimate(value, math.nan, math.nan)

    def prepare(rows: np.ndarray) -> Scorer:
        one = scorer(name, task, y[rows], first[rows], thresholds[0])
        other = scorer(name, task, y[rows], second[rows], thresholds[1])
        return lambda resampled: one(resampled) - other(resampled)

    evidence = _supporting_groups(name, task, y[sample.rows], sample)
    _, margin = _resample(
        prepare, sample, 2 * _passes(name, task), evidence, generator(seed, "paired bootstrap")
    )
    return Estimate(value, value - margin, value + margin)


def _passes(name: str, task: Task) -> int:
    return task.width if describe(name, task).kind == "rank" and task.kind == "multiclass" else 1


def _resample(
    prepare: Callable[[np.ndarray], Scorer],
    sample: Sample,
    passes: int,
    evidence: float,
    rng: np.random.Generator,
) -> tuple[float, float]:
    """A statistic's bias, and its standard error times Student's t."""
    affordable = sample.count * _MOST_CELLS // (passes * len(sample.rows))
    used = sample.thinned(max(affordable, _FEWEST_SAMPLED_GROUPS), rng)
    statistic = prepare(used.rows)
    resamples = int(np.clip(_CELL_BUDGET // (passes * len(used.rows)), _FEWEST_RESAMPLES, _MOST_RESAMPLES))
    bundle, count = used.bundles(rng)
    values = np.array([statistic(_draw(count, rng)[bundle] * used.weight) for _ in range(resamples)])
    values = values[np.isfinite(values)]
    if len(values) < 2:
        return 0.0, math.nan
    share = used.count / sample.count
    freedom = 1 / (1 / max(min(count, evidence) - 1, 1) + 1 / (len(values) - 1))
    error = math.sqrt(values.var(ddof=1) * share * count / (count - 1))
    return float(values.mean() - statistic(used.weight)) * share, student_t(freedom) * error


def _draw(count: int, rng: np.random.Generator) -> np.ndarray:
    """How often each group is drawn."""
    return np.bincount(rng.integers(count, size=count), minlength=count)


def student_t(freedom: float) -> float:
    """How many standard errors a 95% interval reaches each way."""
    return float(stdtrit(freedom, 0.975))


def _supporting_groups(name: str, task: Task, y: np.ndarray, sample: Sample) -> float:
    """How many groups a metric rests on: all for a mean over rows, else mostly those of the rare classes."""
    if name == "accuracy" or describe(name, task).kind == "smooth" or task.is_regression:
        return sample.count
    if name == "precision_at_top":
        return max(task.top * sample.count, 1)
    pairs = np.sort(y.astype(np.intp) * sample.count + sample.group)  # far quicker than np.unique's hashing
    counts = np.bincount(pairs[np.diff(pairs, prepend=-1) > 0] // sample.count)
    if task.kind == "binary" and name in ("f1", "average_precision"):
        return max(int(counts[task.positive : task.positive + 1].sum()), 1)
    variances = 1 / counts[counts > 0]
    return variances.sum() ** 2 / (variances**3).sum()  # Satterthwaite's degrees of freedom


def _share_bounds(name: str, value: float, bias: float, margin: float, groups: float) -> tuple[float, float]:
    if name == "roc_auc":
        groups *= 3  # a rank varies a third as much as a yes or no
    low, high = wilson(value - bias, margin, groups)
    if name == "average_precision":
        # Small classes flatter it, by up to about twice what resampling shows.
        low = min(low, wilson(value - 2 * bias, margin, groups)[0])
    return low, high


def wilson(value: float, margin: float, groups: float) -> tuple[float, float]:
    """The interval of a proportion that has this margin. A perfect score has none, so `groups` stands in."""
    value = min(max(value, 0.0), 1.0)
    variance = value * (1 - value)
    stretch = (margin**2 + (1.96 / groups) ** 2 / 4) / (variance + 1 / groups / 4)
    centre, reach = value + stretch / 2, math.sqrt(stretch * variance + stretch**2 / 4)
    return max((centre - reach) / (1 + stretch), 0.0), min((centre + reach) / (1 + stretch), 1.0)


def _studentised_bounds(
    names: list[str],
    task: Task,
    y: np.ndarray,
    prediction: np.ndarray,
    sample: Sample,
    rng: np.random.Generator,
) -> dict[str, tuple[float, float]]:
    """Each smooth metric is a function of a ratio of two sums, so groups can be added up beforehand."""
    bundle, count = sample.bundles(rng)
    draws = np.array([_draw(count, rng) for _ in range(_STUDENTISED_RESAMPLES)], np.float64)
    bounds = {}
    for name in names:
        per = squared_deviations(y, sample.weight) if name == "r2" else np.abs(y) if name == "wape" else 1
        top = np.bincount(bundle, sample.weight * ROW_LOSSES[name](task, y, prediction))
        low, high = _ratio_bounds(top, np.bincount(bundle, sample.weight * per), draws)
        if name == "rmse":
            low, high = math.sqrt(low), math.sqrt(high)
        bounds[name] = (1 - high, 1 - low) if name == "r2" else (low, high)
    return bounds


def _ratio_bounds(top: np.ndarray, bottom: np.ndarray, draws: np.ndarray) -> tuple[float, float]:
    ratio = float(top.sum() / bottom.sum())
    if ratio <= 0:
        return 0.0, 0.0
    size = bottom / bottom.sum()
    excess = top / top.sum() - size
    terms = np.array([excess, size, excess * excess, excess * size, size * size])
    moved, total, squares, products, size_squares = np.einsum("ku,bu->kb", terms, draws)
    with np.errstate(invalid="ignore", divide="ignore"):
        shift = moved / total
        variance = squares - 2 * shift * products + shift**2 * size_squares
        pivots = (moved / np.sqrt(variance))[variance > 1e-9 * squares]
    if len(pivots) == 0:
        return ratio, ratio
    if len(top) < 4:  # too few distinct resamples to have tails
        pivots = np.array([-1.0, 1.0]) * student_t(len(top) - 1) * math.sqrt(len(top) / (len(top) - 1))
    low, high = ratio * (1 - np.quantile(pivots, [0.975, 0.025]) * math.sqrt(terms[2].sum()))
    # No resample holds a loss worse than the worst seen, so leave room for one.
    return max(float(low), 0.0), float(high + ratio * excess.max() * _overshoot(top))


def _overshoot(losses: np.ndarray) -> float:
    """How many times the worst loss a still worse one would be, by Hill's fit of a Pareto tail."""
    worst = np.sort(losses)[-math.isqrt(len(losses)) - 1 :]
    heaviness = np.log(worst[1:] / worst[0]).mean() if worst[0] > 0 else math.inf
    return 1 / (1 - min(heaviness, _HEAVIEST_TAIL))
