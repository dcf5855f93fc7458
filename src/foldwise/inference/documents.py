"""Cells that are more than a number: texts as sets of words and word pairs, lists, and original values."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from foldwise.core.stored import stored

if TYPE_CHECKING:
    from pandas import Series

_UNSPACED = r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"  # Thai to Chinese
_VOWEL_MARKS = r"\u0300-\u036f\u064b-\u065f\u0900-\u0963\u0981-\u0dff"  # which \w leaves out
# A script without spaces gives a word for each character, so that pairs of words are pairs of characters.
_WORD = re.compile(rf"[{_UNSPACED}]|(?:[^\W{_UNSPACED}]+|[{_VOWEL_MARKS}])+")
_WORD_OF_FORMAT_1 = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff]|\w+")
LIST_SUMMARIES = ("count", "mean", "min", "max")


@stored("documents")
@dataclass(frozen=True)
class Documents:
    """The known n-grams of text i are grams[starts[i]:starts[i + 1]]."""

    starts: np.ndarray
    grams: np.ndarray

    @classmethod
    def of(cls, texts: list[str], codes: dict[str, int], cut: Callable[[str], set[str]]) -> Documents:
        found = [sorted(codes[gram] for gram in cut(text) if gram in codes) for text in texts]
        return cls(np.cumsum([0, *map(len, found)]), np.fromiter(chain.from_iterable(found), np.int32))

    def sums(self) -> np.ndarray:
        """A number for each text that depends only on its n-grams."""
        running = np.cumsum(np.append(0, self.grams + 1).astype(np.uint64) ** np.uint64(3))
        return np.diff(running[self.starts])

    def matrix(self, positions: np.ndarray, width: int, idf: np.ndarray | None = None) -> Any:
        """A sparse (rows, n-grams) matrix whose rows have unit length. `idf` weighs each n-gram."""
        from scipy.sparse import csr_array

        lengths = np.diff(self.starts)
        text = np.repeat(np.arange(len(lengths)), lengths)
        cells = np.ones(len(text)) if idf is None else idf[self.grams].astype(np.float64)
        cells *= np.bincount(text, cells**2)[text] ** -0.5
        every = csr_array((cells, self.grams, self.starts), shape=(len(lengths), width))
        return every[positions.astype(np.intp)]


@stored("originals")
@dataclass(frozen=True)
class Originals:
    """A column's distinct values. Only a training set holds them, never a model."""

    values: np.ndarray | list[str | None]

    @classmethod
    def of(cls, cells: Series) -> tuple[np.ndarray, Originals]:
        """With each cell's position among them."""
        positions, distinct = cells.factorize(use_na_sentinel=False)
        if cells.dtype.kind == "M":
            return positions, cls(distinct.to_numpy("datetime64[us]"))
        if cells.dtype.kind in "iufb":
            return positions, cls(distinct.to_numpy(np.float64, na_value=np.nan))
        return positions, cls(distinct.to_numpy(object, na_value=None).tolist())

    def sums(self) -> np.ndarray:
        """The column's other lines already tell its values apart."""
        return np.zeros(len(self.values), np.uint64)

    def cells(self, positions: np.ndarray) -> Series:
        from pandas import Series

        values = Series(self.values, dtype="str" if isinstance(self.values, list) else None)
        return values.take(positions.astype(np.intp)).reset_index(drop=True)


@dataclass(frozen=True)
class Lists:
    """A list of numbers for each row, which is items[starts[i]:starts[i] + lengths[i]]."""

    items: np.ndarray  # with a NaN at the end
    starts: np.ndarray
    lengths: np.ndarray  # NaN for a blank

    @classmethod
    def of(cls, cells: Series) -> Lists:
        from foldwise.io.cells import as_text, from_series
        from foldwise.schema.parsing.lists import parse_lists

        lists = parse_lists(as_text(from_series(cells)))
        lengths = lists.value_lengths().to_numpy(zero_copy_only=False).astype(float)
        return cls(np.append(lists.values.to_numpy(), np.nan), lists.offsets.to_numpy()[:-1], lengths)

    def part(self, name: str) -> np.ndarray:
        """`item 1` and so on, or one of LIST_SUMMARIES."""
        if name == "count":
            return self.lengths
        if name.startswith("item"):
            at = int(name.split()[1]) - 1
            return self.items[np.where(at < self.lengths, self.starts + at, -1)]
        is_filled = self.lengths > 0
        summary = np.full(len(self.starts), np.nan)
        reduce = {"mean": np.add, "min": np.fmin, "max": np.fmax}[name]
        summary[is_filled] = reduce.reduceat(self.items[:-1], self.starts[is_filled])
        return summary / np.maximum(self.lengths, 1) if name == "mean" else summary


def grams_of(text: str, knows_scripts: bool = True) -> set[str]:
    words = (_WORD if knows_scripts else _WORD_OF_FORMAT_1).findall(text.casefold())
    return {*words, *map(" ".join, pairwise(words))}


def letter_grams_of(text: str) -> set[str]:
    """Runs of three and four characters within each word, with a space for each of its ends."""
    words = [f" {word} " for word in text.casefold().split()]
    return {word[at : at + size] for word in words for size in (3, 4) for at in range(len(word) - size + 1)}
