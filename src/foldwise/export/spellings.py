"""How an export reads text, where foldwise's own reader cannot come along."""

import numpy as np
import pandas as pd

from foldwise.inference.matrix import UNKNOWN
from foldwise.io.cells import from_objects, write
from foldwise.io.labels import TRUTH
from foldwise.schema.blanked import BLANKED, as_in_training
from foldwise.schema.columns import Column
from foldwise.schema.parsing.convert import convert


def spelling_table(column: Column, codes: dict[str, int] | None) -> tuple[dict[str, float], float]:
    """For a category or a boolean: the number for each usual spelling, and the number for any other text.

    The empty text stands for a blank. The reader itself says what each spelling means.
    """
    words = [*(TRUTH if codes is None else codes), *markers(column)]
    texts = sorted({"", *BLANKED, *(spelling for word in words for spelling in _spellings(word))})
    typed = pd.Series(convert(as_in_training(from_objects(texts), column), column).values)
    other = np.nan if codes is None else float(UNKNOWN)
    numbers = typed if codes is None else typed.map(codes).fillna(UNKNOWN).mask(typed.isna())
    table = dict(zip(texts, numbers.to_numpy(np.float64, na_value=np.nan).tolist(), strict=True))
    return {text: n for text, n in table.items() if not (text and np.array_equal(n, other, True))}, other


def markers(column: Column) -> list[str]:
    """The texts that `data.columns.NAME.missing` makes blank."""
    return [str(write(marker)) for marker in column.missing]


def _spellings(word: str) -> set[str]:
    """In each letter case and, for a code, as it looks once it has been a number."""
    spellings = {word, word.lower(), word.upper(), word.title(), word.capitalize()}
    if word.removeprefix("-").removesuffix(".0").isdecimal():
        whole = int(word.removesuffix(".0"))
        spellings |= {f"{whole}", f"{whole}.0"}
    return spellings
