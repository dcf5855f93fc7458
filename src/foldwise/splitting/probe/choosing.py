"""Chooses the Plan: the one that params.yaml spells out, or a safe one where that would flatter.

The probe reads targets from training rows only, and scores a split on rows that train under both plans.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pandas as pd

from foldwise.core.errors import FoldwiseError
from foldwise.core.params import SplitParams
from foldwise.schema.selection import Selection
from foldwise.schema.table import Table
from foldwise.splitting.design import Design, group_parts, named_design
from foldwise.splitting.groups import numbered, with_copies
from foldwise.splitting.plan import Plan
from foldwise.splitting.planning import make_plan
from foldwise.splitting.probe.candidates import Candidate, Cause, group_candidates
from foldwise.splitting.probe.dates import time_candidates
from foldwise.splitting.probe.scoring import Scores, score_groups, score_time

_FEWEST_ROWS = 60
_MOST_DATES = 3
_LEAST_GAIN = 0.04  # the share of the squared error that a random split hides
_LEAST_DOUBTFUL_GAIN = 0.12  # for groups that could as well be the levels of an ordinary category
_PREFERENCE = 1.25  # a later candidate must flatter this much more than an earlier one
_FULL_GAIN = 0.9  # about the most that any can


@dataclass(frozen=True)
class Discovery:
    """Something that lets a random split flatter the scores."""

    cause: Cause
    columns: tuple[str, ...]
    scores: Scores
    design: Design
    plan: Plan | None  # None when the rows allow no safe split
    changed_keys: tuple[str, ...]  # those of `split` that the safe split could not follow
    has_same_target: bool = False  # the rows of each group have one target


def choose_plan(table: Table, split: SplitParams) -> tuple[Plan, list[Discovery]]:
    split = _for_related_tables(table, split)
    named = named_design(table, split)
    ordinary = make_plan(table, split, named)
    rows = np.sort(ordinary.train[named.weight[ordinary.train] > 0])
    if len(rows) < _FEWEST_ROWS or np.ptp(named.y[rows]) == 0:
        return ordinary, []
    probe = _Probe(table, split, named, rows)
    grouped = _strongest(probe.groups()) if split.group == "auto" else None
    timed = _strongest(probe.times(grouped)) if split.time == "auto" else None
    if timed and timed.plan and grouped and not grouped.has_same_target:
        grouped = None
    found = [discovery for discovery in (grouped, timed) if discovery]
    return next((each.plan for each in reversed(found) if each.plan), ordinary), found


def _for_related_tables(table: Table, split: SplitParams) -> SplitParams:
    """A forecast's folds are rolling origins: no model learns from what its first forecasts cannot know."""
    if forecast := table.schema.forecast:
        group = split.group_column or "none"
        return split.model_copy(update={"gap": max(split.gap, forecast.gap), "group": group})
    is_cutoff = any(related.cutoff == split.time for related in table.schema.related)
    if is_cutoff and table.frame[split.time][: len(table.frame) - table.own_test_rows].nunique() == 1:
        return split.model_copy(update={"time": "none"})  # one cutoff for all rows orders nothing
    return split


def _strongest(discoveries: Iterator[Discovery]) -> Discovery | None:
    best = None
    for discovery in discoveries:
        if best is None or discovery.scores.gain > _PREFERENCE * best.scores.gain:
            best = discovery
        if _PREFERENCE * best.scores.gain >= _FULL_GAIN:
            break
    return best


@dataclass(frozen=True)
class _Probe:
    """Under a time split, entities return in the test period just as they will later.

    So their groups are then kept whole only if each has one target, as copies do.
    """

    table: Table
    split: SplitParams
    named: Design
    rows: np.ndarray  # the ordinary plan's training rows that have weight

    def groups(self) -> Iterator[Discovery]:
        named = self.named
        candidates = group_candidates(self.table, named, self.rows, self.split.seed)
        eligible = (each for each in candidates if named.time is None or each.has_same_target)
        for candidate in eligible:
            design = self._grouped(candidate)
            plan, changed = self._plan(design)
            # Copies are scored against a split that parts them. The others are scored with copies set aside.
            rows = self._shared_rows(plan, once=candidate.cause != "copies")
            scores = score_groups(self.table, design, rows, candidate.columns, self.split.seed)
            least_gain = _LEAST_DOUBTFUL_GAIN if candidate.is_doubtful else _LEAST_GAIN
            # Copies are no matter of chance, however few rows were copied.
            if scores and scores.gain >= least_gain and (scores.is_clear or candidate.cause == "copies"):
                yield Discovery(
                    candidate.cause,
                    candidate.columns,
                    scores,
                    design,
                    plan,
                    changed,
                    candidate.has_same_target,
                )

    def times(self, grouped: Discovery | None) -> Iterator[Discovery]:
        groups = (grouped.design if grouped else self.named).groups
        start = grouped.design if grouped and grouped.plan and grouped.has_same_target else self.named
        for name, times in islice(time_candidates(self.table, self.named.rows), _MOST_DATES):
            design = replace(start, times=times, time=name)
            plan, changed = self._plan(design)
            # With the groups whole, an entity's rows cannot pass for drift.
            whole = replace(design, groups=groups)
            scores = score_time(self.table, whole, self._shared_rows(plan, once=False), self.split.seed)
            if scores and scores.gain >= _LEAST_GAIN and scores.is_clear:
                yield Discovery("drift", (name,), scores, design, plan, changed)

    def _grouped(self, candidate: Candidate) -> Design:
        named = self.named

        def grouper(part: Selection) -> np.ndarray:
            return with_copies(candidate.grouper(part), numbered(named.groups[part.rows]))

        groups = group_parts(self.table.frame, [named.rows, named.own_test], grouper)
        # A group column is no feature, so one that the model cannot do without keeps its role.
        features = self.table.schema.features
        is_needed = [c.name for c in features] == [candidate.key] or any(
            candidate.key in c.sources for c in features
        )
        return replace(named, groups=groups, group=None if is_needed else candidate.key)

    def _plan(self, design: Design) -> tuple[Plan | None, tuple[str, ...]]:
        """The plan, and the keys that gave way to it. A split that we chose must not stop the run."""
        split = self.split
        if split.folds == "leave_one_out":
            folds = split.folds if design.time is None else SplitParams().folds
        else:
            folds = min(split.folds, max(len(pd.unique(design.groups[design.rows])) // 2, 2))
        is_repeatable = design.time is None or split.repeats == "auto"
        fitted = {"folds": folds, "repeats": split.repeats if is_repeatable else 1}
        changed = tuple(key for key, value in fitted.items() if value != getattr(split, key))
        try:
            plan = make_plan(self.table, split.model_copy(update=fitted), design)
        except FoldwiseError:
            return None, ()
        scored = [plan.train[fold.valid] for fold in plan.folds] + [plan.test] * bool(len(plan.test))
        return (plan, changed) if all(design.weight[rows].any() for rows in scored) else (None, ())

    def _shared_rows(self, plan: Plan | None, once: bool) -> np.ndarray:
        """The rows that train under both plans. With `once`, only the first of each set of copies."""
        rows = self.rows if plan is None else self.rows[np.isin(self.rows, plan.train)]
        return rows[~pd.Series(self.named.groups[rows]).duplicated().to_numpy()] if once else rows
