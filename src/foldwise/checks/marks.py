"""Marks that only one class has: a level, a word, a flag, or a cell's being filled or blank."""

import math
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd

from foldwise.core.privacy import FEWEST_ROWS
from foldwise.inference.documents import grams_of

_PURITY = 0.985
_CHANCE = 1e-3  # that any mark of a column falls in one class by luck


@dataclass(frozen=True)
class Marks:
    """Row `rows[i]` has the mark `names[marks[i]]`. A row may have any number of marks."""

    rows: np.ndarray
    marks: np.ndarray
    names: list

    @classmethod
    def of_values(cls, values: pd.Series) -> Marks:
        codes, names = pd.factorize(values)
        return cls(np.flatnonzero(codes >= 0), codes[codes >= 0], list(names))

    @classmethod
    def of_words(cls, texts: pd.Series) -> Marks:
        words = [sorted(grams_of(text)) for text in texts.fillna("")]
        codes, names = pd.factorize(np.array(list(chain.from_iterable(words)), object))
        return cls(np.repeat(np.arange(len(words)), list(map(len, words))), codes, list(names))

    @property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.marks, minlength=len(self.names))


@dataclass(frozen=True)
class OneSided:
    """Marks that occur in one class and hardly ever in another."""

    names: list  # the commonest first
    label: int
    coverage: float  # the share of the class's rows that have one of them
    strength: float  # the share of the variation of being in that class which they explain


def one_sided(marks: Marks, classes: np.ndarray, most: int) -> OneSided | None:
    """The class that its own marks, at most `most` of them, explain best."""
    sizes, totals = marks.sizes, np.bincount(classes)
    pairs, counts = np.unique(marks.marks * len(totals) + classes[marks.rows], return_counts=True)
    mark, label = np.divmod(pairs, len(totals))
    strays, others = sizes[mark] - counts, len(classes) - totals[label]
    is_pure = (counts >= _PURITY * sizes[mark]) & (strays <= (1 - _PURITY) * others)
    chance = (counts - 5 * strays) * np.log(totals[label] / len(classes))
    is_telling = is_pure & (counts >= 2 * FEWEST_ROWS) & (chance < math.log(_CHANCE / max(len(sizes), 1)))
    found = []
    for each in np.unique(label[is_telling]).tolist():
        own = mark[is_telling & (label == each)]
        own = own[np.argsort(-sizes[own], kind="stable")[:most]]
        is_marked = np.bincount(marks.rows[np.isin(marks.marks, own)], minlength=len(classes)) > 0
        strength = 0.0 if is_marked.all() else np.corrcoef(is_marked, classes == each)[0, 1] ** 2
        found.append(
            OneSided([marks.names[at] for at in own], each, is_marked[classes == each].mean(), strength)
        )
    return max(found, key=lambda each: each.strength, default=None)


def most_telling(marks: Marks, y: np.ndarray) -> np.ndarray:
    """For each row, that of its common marks within which `y` varies least, or else `len(marks.names)`."""
    sizes = marks.sizes
    means, squares = (
        np.bincount(marks.marks, y[marks.rows] ** power, len(sizes)) / sizes for power in (1, 2)
    )
    is_common = sizes[marks.marks] >= max(4 * FEWEST_ROWS, len(y) / 100)
    rows, common = marks.rows[is_common], marks.marks[is_common]
    order = np.lexsort(((squares - means**2)[common], rows))
    marked, first = np.unique(rows[order], return_index=True)
    chosen = np.full(len(y), len(sizes))
    chosen[marked] = common[order][first]
    return chosen
