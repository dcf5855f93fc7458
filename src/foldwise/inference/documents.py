"""What a matrix holds beside its numbers: texts as sets of words and word pairs, and original values."""

import re
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from foldwise.core.archive import stored

if TYPE_CHECKING:
    from pandas import Series

_WORD = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff]|\w+")  # Chinese and Japanese have no spaces


@stored("documents")
@dataclass(frozen=True)
class Documents:
    """The known n-grams of text i are grams[starts[i]:starts[i + 1]]."""

    starts: np.ndarray
    grams: np.ndarray

    @classmethod
    def of(cls, texts: list[str], codes: dict[str, int]) -> Documents:
        found = [sorted(codes[gram] for gram in grams_of(text) if gram in codes) for text in texts]
        return cls(np.cumsum([0, *map(len, found)]), np.fromiter(chain.from_iterable(found), np.int32))

    def sums(self) -> np.ndarray:
        """A number for each text that depends only on its n-grams."""
        running = np.cumsum(np.append(0, self.grams + 1).astype(np.uint64) ** np.uint64(3))
        return np.diff(running[self.starts])

    def matrix(self, positions: np.ndarray, width: int) -> Any:
        """A sparse (rows, n-grams) matrix whose rows have unit length."""
        from scipy.sparse import csr_array

        lengths = np.diff(self.starts)
        cells = np.repeat(np.maximum(lengths, 1) ** -0.5, lengths)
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


def grams_of(text: str) -> set[str]:
    words = _WORD.findall(text.casefold())
    return {*words, *map(" ".join, pairwise(words))}
