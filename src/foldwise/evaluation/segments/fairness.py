"""How the model treats each group of a protected column."""

from itertools import permutations

import pandas as pd

from foldwise.evaluation.held_out import HeldOut
from foldwise.evaluation.results import Fairness, Gap, Proxy, Segment
from foldwise.evaluation.segments.cutting import Segments, by_value, cut
from foldwise.evaluation.segments.rates import describe_segment

_MOST_GROUPS, _FEW_NUMBERS = 30, 12
_FIFTH = 0.2  # the four-fifths rule: a rate is notably lower when it falls short of another by this much
# The rates in which the groups are compared. The last measures the errors, and is the yardstick for `bias`.
_COMPARED = {
    "binary": ("selection_rate", "false_positive_rate", "false_negative_rate", "bias", "error_rate"),
    "multiclass": ("bias", "error_rate"),
    "regression": ("bias", "mae"),
}


def protected_groups(cells: pd.Series) -> Segments:
    """A number with many values, such as an age, is cut into fifths."""
    return by_value(cells, _MOST_GROUPS) if cells.nunique() <= _FEW_NUMBERS else cut(cells, 5, _MOST_GROUPS)


def describe_fairness(cells: pd.Series, part: HeldOut, proxies: list[Proxy]) -> Fairness:
    segments = protected_groups(cells).take(part.rows)
    groups = [
        describe_segment(part, rows, name, by_class=True)
        for name, rows in zip(segments.names, segments.members(), strict=True)
    ]
    compared = _COMPARED[part.task.kind]
    error = sum(group.share * group.rates[compared[-1]].value for group in groups)
    gaps = [gap for rate in compared if (gap := _gap(rate, groups, error))]
    return Fairness(str(cells.name), groups, int((segments.of_row < 0).sum()), gaps, proxies)


def _gap(rate: str, groups: list[Segment], error: float) -> Gap | None:
    rates = {group.value: group.rates[rate] for group in groups if rate in group.rates}
    if len(rates) < 2:
        return None
    room = {
        (higher, lower): high.low - low.high
        for (higher, high), (lower, low) in permutations(rates.items(), 2)
        if high.low > low.high and high.value - low.value > _FIFTH * (error if rate == "bias" else high.value)
    }
    values = [estimate.value for estimate in rates.values()]
    return Gap(rate, max(values) - min(values), list(max(room, key=room.__getitem__, default=())))
