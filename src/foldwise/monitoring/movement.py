"""Where two models differ: the segments of rows in which one gains, and the columns that each relies on."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from foldwise.core import metrics
from foldwise.core.seeds import generator
from foldwise.core.wording import number
from foldwise.evaluation.sampling import Sample
from foldwise.evaluation.segments.cutting import cut
from foldwise.evaluation.segments.rates import row_metric
from foldwise.inference.model import Model
from foldwise.monitoring.drift import DriftMeter
from foldwise.monitoring.gate import FEWEST_ROWS, PairedRows, TypedRows, Verdict, pair_rows

_FEWEST_ROWS = 30
_FALSE_ALARMS = 0.05  # the share of comparisons in which something moves by chance
_SHUFFLED_ROWS = (200, 2000)
_SHUFFLED_CELLS = 20_000_000  # over all shuffles of one model


@dataclass(frozen=True)
class MovedSegment:
    column: str
    value: str
    rows: int
    before: float  # the champion's score by `row_metric`, for which lower is better
    after: float


@dataclass(frozen=True)
class MovedColumn:
    """How much each model's `row_metric` rises when the column is shuffled. None where it is no feature."""

    column: str
    before: float | None
    after: float | None


def verdict_sentence(verdict: Verdict, newer: str, older: str, metric: str) -> str:
    """Which model is better, with the two called `newer` and `older`."""
    if verdict.rows < FEWEST_ROWS:
        finding = f"{newer} cannot be told from {older} on so few rows"
    elif verdict.gain.low > 0 or verdict.is_worse:
        finding = f"{newer} is {'worse' if verdict.is_worse else 'better'} than {older}"
    elif verdict.gain.value:
        side = "ahead of" if verdict.gain.value > 0 else "behind"
        finding = f"{newer} is {side} {older}, but chance could explain it"
    else:
        finding = f"{newer} scores the same as {older}"
    scores = f"{number(verdict.current)} against {number(verdict.champion)}"
    return f"{finding}: {metric} {scores}, on {verdict.rows:,} rows that neither was trained on."


def moved_segments(paired: PairedRows, model: Model) -> list[MovedSegment]:
    """The segments that gain clearly more or less than all rows do: the clearest first, and one a column."""
    gains = _losses(paired, paired.champion) - _losses(paired, paired.current)
    excess, bundles = paired.weight * (gains - metrics.weighted_mean(gains, paired.weight)), _bundles(paired)
    cuts = {c.name: cut(paired.frame[c.name]) for c in model.schema.features if c.kind != "text"}
    tests = sum(len(segments.names) for segments in cuts.values())
    found = []
    for column, segments in cuts.items():
        members = segments.members()
        evidence = [
            _evidence(excess[rows], bundles[rows], tests) if len(rows) >= _FEWEST_ROWS else 0
            for rows in members
        ]
        if max(evidence, default=0) > 1:
            # Where one segment gains, the others fall short of the average. The one that changed is named.
            clear = [at for at in range(len(members)) if evidence[at] > 1]
            at = max(
                clear, key=lambda at: abs(np.average(gains[members[at]], weights=paired.weight[members[at]]))
            )
            before, after = (_score(paired, side, members[at]) for side in (paired.champion, paired.current))
            found.append(
                (evidence[at], MovedSegment(column, segments.names[at], len(members[at]), before, after))
            )
    return [segment for _, segment in sorted(found, key=lambda each: -each[0])]


def moved_columns(paired: PairedRows, current: Model, champion: Model) -> list[MovedColumn]:
    """The columns whose permutation importance differs beyond chance, the largest difference first."""
    ours, theirs = ([column.name for column in model.schema.features] for model in (current, champion))
    names = list(dict.fromkeys(ours + theirs))
    count = int(np.clip(_SHUFFLED_CELLS // len(names) ** 2, *_SHUFFLED_ROWS))
    is_left_out = generator("moved columns").permutation(len(paired.y)) >= count
    order = generator("shuffle").permutation(len(paired.y))

    def predicted(shuffled: str | None) -> PairedRows:
        frames = paired.frame.copy(deep=False), paired.champion_frame.copy(deep=False)
        for frame, features in zip(frames, (ours, theirs), strict=True):
            if shuffled in features:
                frame[shuffled] = frame[shuffled].array[order]
        return pair_rows(current, champion, TypedRows(*frames, paired.groups, paired.times), is_left_out)

    def lead(rows: PairedRows) -> np.ndarray:
        return rows.weight * (_losses(rows, rows.champion) - _losses(rows, rows.current))

    usual, found = predicted(None), []
    for name in names:
        rows = predicted(name)
        if _evidence(lead(rows) - lead(usual), _bundles(usual), len(names)) > 1:
            before = _score(rows, rows.champion) - _score(usual, usual.champion)
            after = _score(rows, rows.current) - _score(usual, usual.current)
            found.append(
                MovedColumn(name, before if name in theirs else None, after if name in ours else None)
            )
    return sorted(found, key=lambda each: -abs((each.after or 0) - (each.before or 0)))


def shifted_columns(current: Model, champion: Model) -> list[str]:
    """The columns whose values were distributed differently in the two models' training rows."""
    kinds = {feature.name: feature.kind for feature in current.profile.features}
    shared = tuple(
        feature for feature in champion.profile.features if kinds.get(feature.name) == feature.kind
    )
    meter, rows = DriftMeter(replace(champion.profile, features=shared, clusterings=())), len(current.seen)
    sample = current.profile.sample(min(rows, _SHUFFLED_ROWS[1]), seed=0)
    meter.add(sample, np.zeros((len(sample), 1)))
    return [name for name, shift in meter.result().features.items() if shift.alarm]


def _score(paired: PairedRows, prediction: np.ndarray, rows: np.ndarray | slice = slice(None)) -> float:
    task = paired.task
    return metrics.score(row_metric(task), task, paired.y[rows], prediction[rows], paired.weight[rows])


def _losses(paired: PairedRows, prediction: np.ndarray) -> np.ndarray:
    return metrics.ROW_LOSSES[row_metric(paired.task)](paired.task, paired.y, prediction)


def _bundles(paired: PairedRows) -> np.ndarray:
    """Rows of one split group or one stretch of time count as one piece of evidence."""
    return Sample.of(paired.weight, paired.groups, paired.times).bundles(generator("bundles"))[0]


def _evidence(values: np.ndarray, bundles: np.ndarray, tests: int) -> float:
    """A t statistic for the values' mean, over the largest that chance gives in `tests` tries."""
    sums = np.bincount(bundles, values)[np.unique(bundles)]
    if len(sums) < 3 or not sums.std():
        return 0.0
    statistic = abs(sums.mean()) / sums.std(ddof=1) * math.sqrt(len(sums))
    return float(statistic / stdtrit(len(sums) - 1, 1 - _FALSE_ALARMS / (2 * tests)))
