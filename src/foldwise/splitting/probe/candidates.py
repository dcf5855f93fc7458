"""Ways in which rows may belong together: as copies, as near copies, or as the rows of one entity.

A customer and a store both repeat. New rows bring new customers but the same stores, and no statistic can
tell which is which. So an entity is something with many values on a few rows each, or with one target over
all its rows, or with a name that says so.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import islice
from typing import Literal

import numpy as np
import pandas as pd

from foldwise.core.seeds import generator
from foldwise.io.labels import words_of
from foldwise.schema.columns import Column
from foldwise.schema.parsing.kinds import is_named_as_key
from foldwise.schema.selection import Columns, Selection
from foldwise.schema.table import Table
from foldwise.splitting.design import Design, Grouper
from foldwise.splitting.groups import (
    describing_columns,
    equal_rows,
    find_copies,
    groups_of,
    numbered,
    with_copies,
)
from foldwise.splitting.probe.keys import Codes, mates
from foldwise.splitting.probe.near_copies import near_copy_grouper

type Cause = Literal["copies", "near copies", "entities", "drift"]

_ENTITIES = {
    "account", "applicant", "borrower", "client", "customer", "device", "donor", "employee", "household",
    "member", "participant", "patient", "person", "respondent", "session", "speaker", "student", "subject",
    "subscriber", "user", "visitor",
}  # fmt: skip
_PLACES_AND_KINDS = {
    "branch", "brand", "category", "city", "country", "county", "department", "dept", "district",
    "item", "location", "market", "neighborhood", "neighbourhood", "outlet", "postal", "postcode", "product",
    "province", "region", "route", "shop", "sku", "state", "station", "store", "town", "type", "warehouse",
    "zip", "zipcode", "zone",
}  # fmt: skip
_SUFFIXES = {"code", "id", "key", "name", "nbr", "no", "nr", "num", "number", "ref", "uuid"}
_SAMPLE_ROWS, _MOST_KEYS, _MOST_ENTITIES = 30_000, 8, 3
_LEAST_SHARE = 0.1  # of the rows, that share their group with another
_FEWEST_GROUPS, _FEWEST_NAMED_GROUPS = 30, 8
_FEW_ROWS = 15  # in a typical group; twice as many where the group has columns of its own
_LONG_TAIL = 2.2  # a row's group over the average group, in size; visits that stop at random give under 2
_SAME_TARGET = 0.05  # the mismatch within groups, as a share of that between random rows
_NEAR_TARGET = 0.15  # the same for near copies, among which a few are neighbours by chance
_JITTER = 0.02


@dataclass(frozen=True)
class Candidate:
    cause: Cause
    columns: tuple[str, ...]  # those that are fixed within a group, the most telling first
    grouper: Grouper
    has_same_target: bool
    key: str | None = None  # the column that only names the entity, and so is no use as a feature
    is_doubtful: bool = False


@dataclass(frozen=True)
class Targets:
    """The targets of some rows, which are best in random order."""

    y: np.ndarray
    is_regression: bool

    def mismatch(self, first: np.ndarray, second: np.ndarray) -> float:
        """How often these pairs of rows have different targets, as a share of how often random pairs do."""
        if not len(first):
            return 1.0
        shares = np.bincount(numbered(self.y)) / len(self.y)
        return float((self.y[first] != self.y[second]).mean() / (1 - np.square(shares).sum() or 1))

    def disagreement(self, first: np.ndarray, second: np.ndarray) -> float:
        """The same, except that in regression it counts how far apart the targets' ranks are."""
        if not (self.is_regression and len(first)):
            return self.mismatch(first, second)
        ranks = pd.Series(self.y).rank().to_numpy()
        return float(np.square(ranks[first] - ranks[second]).mean() / (2 * ranks.var() or 1))

    def are_same_within(self, groups: np.ndarray) -> bool:
        return self.mismatch(*mates(groups)) <= _SAME_TARGET

    def are_copied_within(self, groups: np.ndarray) -> bool:
        """Near copies have one target, or one that was jittered too. Mere neighbours have some of each."""
        pairs = mates(groups)
        mismatch = self.mismatch(*pairs)
        return mismatch <= _NEAR_TARGET or (
            mismatch > 1 - _NEAR_TARGET and self.disagreement(*pairs) <= _JITTER
        )

    def repeat_enough(self, groups: np.ndarray) -> bool:
        """Whether enough of the rows, or of one class's rows, share their group with another."""
        repeats = pd.Series(np.bincount(groups)[groups] > 1)
        return bool(
            (repeats.mean() if self.is_regression else repeats.groupby(self.y).mean().max()) >= _LEAST_SHARE
        )


def frequent_copies(frame: Columns) -> np.ndarray:
    """Groups of copies, also of rows that occur as often as oversampling makes them."""
    return find_copies(frame, most=max(len(frame) / 10, 20))


def group_candidates(table: Table, design: Design, rows: np.ndarray, seed: int) -> Iterator[Candidate]:
    """The likeliest first. `rows` are training rows."""
    columns, is_regression = describing_columns(table.schema), table.schema.task == "regression"
    names = [column.name for column in columns]
    rows = generator(seed, "probe").permutation(rows)
    if table.take(rows).only(names).head(_SAMPLE_ROWS).duplicated().any():
        copies = frequent_copies(table.take(rows).only(names))
        targets = Targets(design.y[rows], is_regression)
        if targets.repeat_enough(copies) and targets.are_same_within(copies):
            yield Candidate(
                "copies", (), lambda part: frequent_copies(part.only(names)), has_same_target=True
            )

    rows = rows[~pd.Series(design.groups[rows]).duplicated().to_numpy()]  # these copies are together already
    frame, targets = table.take(rows), Targets(design.y[rows], is_regression)
    keys = columns + table.schema.with_role("identifier")
    yield from islice(_entities(frame, {column.name: column for column in keys}, targets), _MOST_ENTITIES)
    grouper = near_copy_grouper(frame, columns, seed)
    if grouper and targets.are_copied_within(grouper(frame)):
        yield Candidate("near copies", (), grouper, has_same_target=True)


def _entities(frame: Selection, columns: dict[str, Column], targets: Targets) -> Iterator[Candidate]:
    sample = frame.only(list(columns)).head(_SAMPLE_ROWS)
    codes, sampled = Codes.of(sample), Targets(targets.y[:_SAMPLE_ROWS], targets.is_regression)
    keys = [[name] for name in codes.names if _may_be_key(columns[name], sample[name], codes, sampled)]
    keys += codes.compound_keys()

    def priority(key: list[str]) -> tuple[bool, bool, bool, float]:
        is_named = len(key) == 1 and _names_one_of(_ENTITIES, key[0])
        disagreement = sampled.disagreement(*mates(_grouper(key)(Selection(sample, np.arange(len(sample))))))
        return disagreement > _SAME_TARGET, not is_named, not _is_label(key, columns), disagreement

    offered: list[np.ndarray] = []
    for key in sorted(keys, key=priority)[:_MOST_KEYS]:
        groups = _grouper(key)(frame)
        first, second = mates(groups)
        if any((other[first] == other[second]).mean() > 0.8 for other in offered if len(first)):
            continue
        fixed = list(dict.fromkeys(key + codes.followers(groups[:_SAMPLE_ROWS])))
        is_same = targets.are_same_within(groups)
        is_named = len(key) == 1 and _names_one_of(_ENTITIES, key[0])
        places = [name for name in fixed if _names_place(name)]
        is_place = any(frame[name].nunique() > 0.8 * groups.max() for name in places)
        has_columns = len(fixed) > 2
        is_sure = is_named or (is_same and (has_columns or is_named_as_key(key[0])))
        most_rows = np.inf if is_sure else _FEW_ROWS * (1 + has_columns)
        is_doubtful = not (is_named or is_same)
        if is_place or (is_doubtful and _has_long_tail(groups)) or not targets.repeat_enough(groups):
            continue
        if _look_like_entities(groups, most_rows, is_named):
            offered.append(groups)
            label = key[0] if _is_label(key, columns) else None
            others = [] if label or len(key) > 1 else codes.stand_ins(key[0])
            columns_named = tuple(dict.fromkeys(fixed + others))
            yield Candidate("entities", columns_named, _grouper(key, others), is_same, label, is_doubtful)


def _grouper(key: list[str], stand_ins: Sequence[str] = ()) -> Grouper:
    """Rows belong together if they agree in the whole key, or in any column that stands in for it."""

    def grouper(part: Selection) -> np.ndarray:
        groups = groups_of(part[key[0]]) if len(key) == 1 else equal_rows(part.only(key))
        return reduce(with_copies, (groups_of(part[name]) for name in stand_ins), groups)

    return grouper


def _names_one_of(things: set[str], name: str) -> bool:
    """`customer`, `customerid` and `bank_customer_no` name a customer. `months_as_customer` does not."""
    *words, last = words_of(name) or [""]
    if words and last in _SUFFIXES:
        return words[-1] in things
    return words in ([], ["id"]) and last.removesuffix("id") in things


def _names_place(name: str) -> bool:
    return _names_one_of(_PLACES_AND_KINDS, name) or not _PLACES_AND_KINDS.isdisjoint(words_of(name)[-1:])


def _is_label(key: list[str], columns: dict[str, Column]) -> bool:
    """Whether the key is one column whose values are names, not measurements."""
    column = columns[key[0]]
    is_named = is_named_as_key(column.name) or _names_one_of(_ENTITIES, column.name)
    return len(key) == 1 and (column.kind in ("category", "identifier") or is_named)


def _may_be_key(column: Column, values: pd.Series, codes: Codes, targets: Targets) -> bool:
    """Rounded numbers repeat too. They count if equal ones have much closer targets than adjacent ones do."""
    if values.nunique() < _FEWEST_NAMED_GROUPS or _names_place(column.name):
        return False
    if _names_one_of(_ENTITIES, column.name):
        return True
    if values.nunique() < _FEWEST_GROUPS:
        return False
    if column.kind not in ("number", "date") or is_named_as_key(column.name):
        return True
    ranks = pd.factorize(values, sort=True)[0]
    order = np.argsort(ranks, kind="stable")[np.count_nonzero(ranks < 0) :]
    first, second = order[:-1], order[1:]
    is_equal = ranks[first] == ranks[second]
    equal, adjacent = (targets.disagreement(first[mask], second[mask]) for mask in (is_equal, ~is_equal))
    doubt = 4 * np.sqrt(1 / max(is_equal.sum(), 1) + 1 / (~is_equal).sum())
    return adjacent > 0.1 and (equal < adjacent * (1 - doubt) or len(codes.followers(ranks)) > 2)


def _look_like_entities(groups: np.ndarray, most_rows: float, is_named: bool) -> bool:
    sizes = np.bincount(groups)
    if sizes.max() > len(groups) / (3 if is_named else 10):
        return False
    are_many = np.count_nonzero(sizes > 1) >= (_FEWEST_NAMED_GROUPS if is_named else _FEWEST_GROUPS)
    return bool(are_many and np.median(sizes[groups][sizes[groups] > 1]) <= most_rows)


def _has_long_tail(groups: np.ndarray) -> bool:
    """Whether a few groups are very large and most are tiny, as with the levels of a job title."""
    sizes = np.bincount(groups)
    return bool(sizes[groups].mean() > _LONG_TAIL * sizes.mean())
