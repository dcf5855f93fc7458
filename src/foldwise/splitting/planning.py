"""Makes the Plan for a Design, with the test size and the folds that `split` asks for."""

from dataclasses import replace

import numpy as np
import pandas as pd

from foldwise.core.errors import FoldwiseError
from foldwise.core.params import Effort, SplitParams
from foldwise.core.seeds import generator
from foldwise.schema.table import Table
from foldwise.schema.target import encode_target
from foldwise.splitting.design import Design, as_days, named_design
from foldwise.splitting.folds import expanding_folds, midpoints, numbered_folds, separate_groups
from foldwise.splitting.plan import Fold, Plan
from foldwise.splitting.strata import Strata

LEAVE_ONE_OUT_LIMIT = 200
_SMALL_ROWS = 2500
_REPEATS = {"quick": 1, "standard": 2, "thorough": 3}
_SEARCH_ROWS = 100_000
_ROWS_OF_A_CLASS = 1000  # that a sample should have


def make_plan(table: Table, split: SplitParams, design: Design | None = None) -> Plan:
    """Without a `design`, only the columns that `split` names count. `choose_plan` also looks for others."""
    design = design or named_design(table, split)
    _check_keys(table, split, design)
    y, rows, groups, times = design.y, design.rows, design.groups, design.times
    is_regression = table.schema.task == "regression"

    if times is not None:
        rows = rows[np.argsort(times[rows], kind="stable")]
    if table.own_test_rows or (split.test_size == 0 and split.test_from is None):
        train, test = rows, design.own_test
    elif times is not None:
        past, future = _past_and_future(groups[rows], times[rows], table.frame[design.time], split)
        train, test = rows[past], rows[future]
    else:
        rng = generator(split.seed, "test rows") if split.shuffle else None
        is_test = Strata.of(groups[rows], y[rows], is_regression).test_rows(split.test_size, rng)
        train, test = rows[~is_test], rows[is_test]
        _check_holdout(train, test, groups, split)

    sample = _sample_to_search(y[train], is_regression, split)
    rows = train[sample]
    count = _fold_count(groups[rows], split)
    if times is None:
        folds = _stratified_folds(Strata.of(groups[rows], y[rows], is_regression), count, split)
    else:
        labels = None if is_regression else y[rows]
        # A forecast is scored on the latest periods only, as earlier models have seen too few seasons.
        periods = 2 * count + 2 if table.schema.forecast else count
        folds = _time_folds(groups[rows], times[rows], labels, design.weight[rows], periods, split)[-count:]
    folds = [Fold(sample[fold.train], sample[fold.valid], fold.repeat) for fold in folds]
    sample_rows = len(sample) if len(sample) < len(train) else None
    return Plan(train, test, folds, groups, times, split.gap, design.group, design.time, sample_rows)


def with_repeats(plan: Plan, table: Table, split: SplitParams, effort: Effort) -> Plan:
    """On a small table, `repeats: auto` adds folds, as a choice among trials there is partly luck."""
    is_random = plan.times is None and split.shuffle and split.folds != "leave_one_out"
    if split.repeats != "auto" or not is_random or len(plan.train) >= _SMALL_ROWS or plan.sample_rows:
        return plan
    y = encode_target(table.take(plan.train), table.schema)
    strata = Strata.of(plan.groups[plan.train], y, table.schema.task == "regression")
    repeated = split.model_copy(update={"repeats": _REPEATS[effort]})
    folds = _stratified_folds(strata, len(plan.folds), repeated)
    return replace(plan, folds=plan.folds + [fold for fold in folds if fold.repeat])


def _sample_to_search(y: np.ndarray, is_regression: bool, split: SplitParams) -> np.ndarray:
    """Positions among the training rows. Each class keeps its share, and a rare one enlarges the sample."""
    strata = np.zeros(len(y), np.intp) if is_regression else y.astype(np.intp)
    sizes = np.bincount(strata)
    if split.search_rows == "auto":
        wanted = np.clip(_ROWS_OF_A_CLASS * len(y) / sizes[sizes > 0].min(), _SEARCH_ROWS, 8 * _SEARCH_ROWS)
        share = float(wanted) / len(y) if len(y) > max(4 * _SEARCH_ROWS, 2 * wanted) else 1
    else:
        share = 1 if split.search_rows == "all" else split.search_rows / len(y)
    if share >= 1:
        return np.arange(len(y), dtype=np.int32)
    rng, by_class = generator(split.seed, "search rows"), np.argsort(strata, kind="stable")
    classes = np.split(by_class.astype(np.int32), sizes.cumsum()[:-1])
    return np.sort(
        np.concatenate([rng.permutation(rows)[: max(round(share * len(rows)), 2)] for rows in classes])
    )


def _check_keys(table: Table, split: SplitParams, design: Design) -> None:
    if design.time is None and (split.gap or split.test_from is not None):
        key = "gap" if split.gap else "test_from"
        raise FoldwiseError(f"split.{key} needs split.time. Name the column that orders the rows there.")
    if split.test_from is not None and table.own_test_rows:
        raise FoldwiseError("split.test_from and data.test_path both choose the test rows. Remove one.")
    if design.time is not None and split.folds == "leave_one_out":
        raise FoldwiseError(
            "split.folds: leave_one_out would train on the future of split.time. Give a number."
        )
    if split.written_repeats > 1 and (
        design.time is not None or not split.shuffle or split.folds == "leave_one_out"
    ):
        raise FoldwiseError(
            "split.repeats would repeat the same folds, as they are not random with split.time, "
            "split.shuffle: false or leave_one_out. Set split.repeats to 1."
        )


def _past_and_future(
    groups: np.ndarray, times: np.ndarray, column: pd.Series, split: SplitParams
) -> tuple[np.ndarray, np.ndarray]:
    if split.test_from is None:
        moments, sizes = np.unique(times, return_counts=True)
        first = int(np.searchsorted(midpoints(sizes), (1 - split.test_size) * len(times)))
        start, key = moments[min(max(first, 1), len(moments) - 1)], "split.test_size"
    else:
        start, key = _test_start(split.test_from, column), "split.test_from"
    past, future = times < start - split.gap, times >= start
    if not (past.any() and future.any()):
        raise FoldwiseError(
            f"{key} leaves no {'test' if past.any() else 'training'} rows: {column.name!r} runs from "
            f"{column.min()} to {column.max()}. Change {key}{' or split.gap' if split.gap else ''}."
        )
    past, future = separate_groups(groups, past, future, generator(split.seed, "test rows"))
    if not (past.any() and future.any()):
        raise FoldwiseError(
            f"split.group: {split.group_column!r} has too few groups to test on some and train on the "
            "earlier rows of others. Remove split.group, or add groups."
        )
    return past, future


def _test_start(test_from: float | str, column: pd.Series) -> float:
    is_date = pd.api.types.is_datetime64_any_dtype(column)
    try:
        if not is_date:
            return float(test_from)
        moment = pd.to_datetime(str(test_from).removesuffix(".0"), format="ISO8601")
        return float(as_days(moment.to_datetime64()))
    except ValueError as error:
        expected = "a date such as 2024-01-31" if is_date else "a number"
        raise FoldwiseError(
            f"split.test_from is {test_from!r}, but the column {column.name!r} needs {expected}."
        ) from error


def _check_holdout(train: np.ndarray, test: np.ndarray, groups: np.ndarray, split: SplitParams) -> None:
    if not (len(train) and len(test)):
        raise FoldwiseError(
            f"{_described(groups[np.append(train, test)], split)} are too few to set test rows aside with "
            f"split.test_size {split.test_size:g}. Set it to 0, or add rows."
        )


def _fold_count(groups: np.ndarray, split: SplitParams) -> int:
    available = len(pd.unique(groups))
    if split.folds == "leave_one_out":
        if available > LEAVE_ONE_OUT_LIMIT:
            raise FoldwiseError(
                f"split.folds: leave_one_out takes up to {LEAVE_ONE_OUT_LIMIT} rows, but training has "
                f"{_described(groups, split)}. Give a number of folds, such as 10."
            )
        return available
    if available < split.folds:
        fix = f"Set split.folds to {available}" if available > 1 else "Lower split.test_size"
        raise FoldwiseError(
            f"Training has {_described(groups, split)}, too few for {split.folds} folds. {fix}, or add rows."
        )
    return split.folds


def _stratified_folds(strata: Strata, count: int, split: SplitParams) -> list[Fold]:
    folds = []
    for repeat in range(split.written_repeats):
        rng = generator(split.seed, "folds", repeat) if split.shuffle else None
        repeated = numbered_folds(strata.fold_of_rows(count, rng), repeat)
        if len(repeated) < 2:
            raise FoldwiseError(
                f"Training has {_described(strata.group, split)}, and too few of them share a target to "
                "both learn and score it. Add rows, or check data.target, data.task and split.group."
            )
        folds += repeated
    return folds


def _time_folds(
    groups: np.ndarray,
    times: np.ndarray,
    labels: np.ndarray | None,
    weight: np.ndarray,
    count: int,
    split: SplitParams,
) -> list[Fold]:
    folds = expanding_folds(groups, times, split.gap, count, generator(split.seed, "folds"))
    folds = [fold for fold in folds if weight[fold.train].any() and weight[fold.valid].any()]
    folds = [fold for fold in folds if labels is None or np.ptp(labels[fold.train]) > 0]
    if len(folds) < 2:
        raise FoldwiseError(
            f"split.time: training has {len(np.unique(times)):,} distinct values of {split.time_column!r}, "
            "which give fewer than two periods with a past to learn from (in classification, a past with "
            "two classes). Lower split.gap or split.test_size, or use a finer time column."
        )
    return folds


def _described(groups: np.ndarray, split: SplitParams) -> str:
    count = len(np.unique(groups))
    if split.group_column is not None:
        return f"{count:,} groups of {split.group_column!r}"
    return f"{count:,} rows" if count == len(groups) else f"{count:,} distinct rows"
