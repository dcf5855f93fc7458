"""A feature that gives the target away: by its values, by its words, or by being filled at all."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from foldwise.checks.association import (
    FEWEST_JUDGED,
    as_numbers,
    explained_classes,
    explained_variance,
    ranks,
)
from foldwise.checks.catalogue.target_copy import advice_to_ignore, is_copy
from foldwise.checks.context import Context
from foldwise.checks.marks import Marks, most_telling, one_sided
from foldwise.core import ranking
from foldwise.core.errors import listing
from foldwise.core.findings import Finding
from foldwise.schema.columns import Column, Schema
from foldwise.schema.related.description import HISTORY

_LEAKY_SHARE = {"binary": 0.9, "multiclass": 0.93, "regression": 0.93}
_LEAKY_AUC = 0.99
_LEAKY_WORD_SHARE = 0.85
_ONE_SIDED_SHARE, _ONE_SIDED_WORD_SHARE = 0.2, 0.4  # of the variation of being in a class
_FEW_VALUES, _MOST_WORDS, _MOST_TEXTS = 20, 5, 4000
_COMMON_SHARE = 0.2  # a value this common, such as 0, splits a column in two


def run(context: Context) -> Iterator[Finding]:
    schema, (rows, y) = context.schema, context.sample
    if len(y) < FEWEST_JUDGED or np.ptp(y) == 0:
        return
    target = _Target(schema, y)
    # A series' past is meant to foretell it, and lies before the row by construction.
    for column in (each for each in schema.features if not (schema.forecast and each.table == HISTORY)):
        name, values = column.name, rows[column.name]
        x = as_numbers(values, column)
        if is_copy(x, y, column, schema.task == "regression"):
            continue
        if (
            how := _by_value(x, column, target)
            or _by_mark(values, column, target)
            or _by_word(values, column, target)
        ):
            yield Finding(
                "leaky_column", "warning", f"Column {name!r} {how}.", advice_to_ignore(name), (name,)
            )


@dataclass(frozen=True)
class _Target:
    schema: Schema
    y: np.ndarray

    @cached_property
    def ranks(self) -> np.ndarray:
        """Ranks keep a few huge values from deciding."""
        return ranks(self.y)

    @cached_property
    def classes(self) -> tuple[np.ndarray, list[str]]:
        """Each row's class, and their descriptions. An amount that is often 0 has two: 0 and the rest."""
        if self.schema.task != "regression":
            return self.y.astype(np.intp), [f"of the class {str(label)!r}" for label in self.schema.classes]
        return _is_unusual(self.y).astype(np.intp), [
            "with the commonest target",
            "with other than the commonest target",
        ]

    def explained_by(self, groups: np.ndarray) -> float:
        if self.schema.task == "regression":
            return explained_variance(groups, self.ranks)
        return explained_classes(groups, self.classes[0])

    def owning(self, marks: Marks, most: int, least_strength: float) -> tuple[list, str] | None:
        """The marks that only one class has, and a description of their rows."""
        classes, described = self.classes
        found = one_sided(marks, classes, most)
        if found is None or found.strength < least_strength:
            return None
        return (
            found.names,
            f"in {found.coverage:.0%} of the rows {described[found.label]}, and hardly any other",
        )


def _by_value(x: np.ndarray, column: Column, target: _Target) -> str | None:
    is_ordered, task, places = column.kind in ("number", "date"), target.schema.task, ranks(x)
    if is_ordered and task == "binary" and (auc := _auc(x, target.y)) >= _LEAKY_AUC:
        return f"predicts the target almost alone: its ROC AUC is {auc:.3f}"
    bins = np.floor(places / len(x) * np.clip(len(x) // 8, 4, 256)) if is_ordered else x
    share = target.explained_by(pd.factorize(bins, use_na_sentinel=False)[0])
    if share >= _LEAKY_SHARE[task]:
        return f"predicts the target almost alone: it explains {share:.0%} of its variation"
    return None


def _by_mark(values: pd.Series, column: Column, target: _Target) -> str | None:
    states = values.isna().map({True: "blank", False: "filled"}) if values.hasnans else values[:0]
    if found := target.owning(Marks.of_values(states), 1, _ONE_SIDED_SHARE):
        return f"gives the target away: it is {found[0][0]} {found[1]}"
    if column.kind in ("number", "date") and values.nunique() > _FEW_VALUES:
        is_unusual = _is_unusual(values.to_numpy())
        states = pd.Series(np.where(is_unusual, "lacks", "has")) if is_unusual.any() else values[:0]
        found = target.owning(Marks.of_values(states), 1, _ONE_SIDED_SHARE)
        return found and f"gives the target away: it {found[0][0]} its commonest value {found[1]}"
    # Several numbers together are a tail of the column, in which one class may lie by nature.
    most = 1 if column.kind in ("number", "date") else _FEW_VALUES
    found = target.owning(Marks.of_values(values), most, _ONE_SIDED_SHARE)
    return found and f"gives the target away: it is {_one_of(found[0])} {found[1]}"


def _one_of(names: list) -> str:
    return "one of " * (len(names) > 1) + listing(names, 3)


def _by_word(values: pd.Series, column: Column, target: _Target) -> str | None:
    if column.kind != "text" and not (column.kind == "category" and values.nunique() > _FEW_VALUES):
        return None
    step = len(values) // _MOST_TEXTS + 1
    values, target = values[::step], _Target(target.schema, target.y[::step])
    words = Marks.of_words(values)
    if found := target.owning(words, _MOST_WORDS, _ONE_SIDED_WORD_SHARE):
        return f"gives the target away: it says {_one_of(found[0])} {found[1]}"
    if target.schema.task != "regression" or not len(words.rows) or np.ptp(target.y) == 0:
        return None
    if (share := target.explained_by(most_telling(words, target.ranks))) >= _LEAKY_WORD_SHARE:
        return f"predicts the target almost alone: one of its words explains {share:.0%} of its variation"
    return "has the target written in most of its cells" if _states_target(values, target.y) else None


def _states_target(texts: pd.Series, y: np.ndarray) -> bool:
    """Whether the texts hold their own row's target as a number far more often than another row's."""
    written = (
        texts.reset_index(drop=True).str.replace(",", "").str.findall(r"\d+(?:\.\d+)?").explode().dropna()
    )
    rows, numbers = written.index.to_numpy(), np.array(list(map(float, written)))
    own, other = (
        len(np.unique(rows[np.isclose(numbers, np.abs(each[rows]), rtol=2e-3)]))
        for each in (y, np.roll(y, 1))
    )
    return own - other > len(y) / 2


def _is_unusual(values: np.ndarray) -> np.ndarray:
    """A mask of the values other than the commonest, which is empty unless that one is common."""
    codes = pd.factorize(values, use_na_sentinel=False)[0]
    counts = np.bincount(codes)
    return (codes != counts.argmax()) & (counts.max() >= _COMMON_SHARE * len(values))


def _auc(x: np.ndarray, classes: np.ndarray) -> float:
    """In the better direction. A half when there are too few rows to tell."""
    filled = ~np.isnan(x)
    is_positive = classes[filled] == 1
    if min(is_positive.sum(), (~is_positive).sum()) < 10 or filled.mean() < 0.5:
        return 0.5
    auc = ranking.roc_auc(ranking.rank(is_positive, x[filled]), np.ones(len(is_positive)))
    return max(auc, 1 - auc)
