"""Matching the rows of two tables by their keys. Keys are compared as text, so 7, 7.0 and "7" are one key."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.core.errors import FoldwiseError, listing
from foldwise.io.cells import TEXT, as_text, from_series
from foldwise.io.labels import fold
from foldwise.schema.columns import Column

NEW_KEYS = 20  # fewer keys may all be new; if this many have no match, the tables do not belong together
_BETWEEN = " | "


@dataclass(frozen=True)
class Keys:
    codes: np.ndarray  # each row's place in `distinct`, or -1 where a part of its key is blank
    distinct: pd.Index

    @classmethod
    def of(cls, frame: pd.DataFrame, names: Sequence[str], like: Sequence[Column]) -> Keys:
        """`like` has the main table's key columns. With no columns, all rows have the same key."""
        parts = [_as_key(frame[name], column) for name, column in zip(names, like, strict=True)]
        if not parts:
            return cls(np.zeros(len(frame), np.int64), pd.Index([""]))
        if len(parts) > 1:
            quoted = [pc.replace_substring(part, "|", "||") for part in parts]
            parts = [pc.binary_join_element_wise(*quoted, pa.scalar(_BETWEEN, TEXT))]
        encoded = parts[0].dictionary_encode()
        return cls(encoded.indices.fill_null(-1).to_numpy(), pd.Index(encoded.dictionary.to_pandas()))

    def codes_in(self, other: Keys) -> np.ndarray:
        """Each row's place among the other table's keys, or -1."""
        return np.append(other.distinct.get_indexer(self.distinct), -1)[self.codes]


def _as_key(values: pd.Series, column: Column) -> pa.Array:
    encoded = from_series(values).dictionary_encode()
    distinct = pc.replace_substring_regex(as_text(encoded.dictionary), r"^(-?\d+)\.0+$", r"\1")
    if column.kind == "category":  # whose spellings the reader has merged
        distinct = pa.array(map(fold, distinct.to_pylist()), TEXT)
    return distinct.take(encoded.indices)


def check_match(ours: Keys, theirs: Keys, table: str, fewest: int) -> bool:
    """Whether any key is in both tables. It is an error if `fewest` or more keys have no match at all."""
    if ours.distinct.empty or theirs.distinct.empty:
        return False
    unmatched = ours.distinct[theirs.distinct.get_indexer(ours.distinct) < 0]
    has_match = len(unmatched) < len(ours.distinct)
    if unmatched.empty:
        return True
    kinds = _kind(ours.distinct), _kind(theirs.distinct)
    examples = (
        f"the rows have {kinds[0]}, such as {listing(unmatched[:3])}, and {table!r} has {kinds[1]}, "
        f"such as {listing(theirs.distinct[:3])}"
    )
    if kinds[0] != kinds[1] and (
        not has_match if "text" in kinds else _differ_by_zeros(unmatched, theirs.distinct)
    ):
        raise FoldwiseError(
            f"The key of the related table {table!r} differs in type: {examples}. "
            "Write the key in the same way in both."
        )
    if not has_match and len(unmatched) >= fewest:
        fix = "Check its key in data.related." if fewest == 1 else "If all are new, pass it with no rows."
        raise FoldwiseError(f"The key of the related table {table!r} matches nothing: {examples}. {fix}")
    return has_match


def _kind(keys: pd.Index) -> str:
    is_number = keys.str.fullmatch(r"-?\d+(\.\d+)?")
    if not is_number.any():
        return "text"
    return "codes with leading zeros" if keys[is_number].str.match(r"0\d").any() else "numbers"


def _differ_by_zeros(ours: pd.Index, theirs: pd.Index) -> bool:
    return bool(ours.str.lstrip("0").isin(theirs.str.lstrip("0")).any())
