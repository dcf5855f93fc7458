"""Inferring what a column holds. A sample decides, and typing then verifies every cell."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.core.task import ColumnKind
from foldwise.io.cells import EXACT_INTEGERS, as_text, is_filled, is_numeric, is_text, spread
from foldwise.io.header import UNNAMED
from foldwise.io.labels import BLANK_WORDS, TRUTH, choose_levels, fold, words_of
from foldwise.schema.columns import Column
from foldwise.schema.parsing.convert import INTEGER, are_plain_integers, without_markers
from foldwise.schema.parsing.dates import is_date
from foldwise.schema.parsing.numbers import POINT, is_number, parse_numbers, without_blank_words

_KEY_WORDS = {"id", "uuid", "guid", "key", "identifier"}
_ROW_NUMBER_NAMES = {"index", "idx", "row", "rownum", "rowid", "rownames", "row number", "no", "nr"}
_FEW_ROWS = 20


def is_named_as_key(name: str) -> bool:
    words = words_of(name)
    return words[:1] == ["id"] or bool(_KEY_WORDS.intersection(words[-1:]))


def describe(column: Column, cells: pa.Array, may_identify: bool) -> Column:
    """The column with its kind, unless that is declared, and with its levels."""
    cells = without_markers(cells, replace(column, kind="number"))
    if not column.is_declared:
        column = replace(column, kind=_infer(column.name, cells, may_identify))
    if column.kind == "identifier":
        return replace(column, format=INTEGER if are_plain_integers(cells) else None)
    return as_category(column, cells) if column.kind == "category" else column


def as_category(column: Column, cells: pa.Array) -> Column:
    category = replace(column, kind="category", format=None)
    counts = as_text(without_markers(cells, category)).drop_null().value_counts()
    pairs = zip(counts.field("values").to_pylist(), counts.field("counts").to_pylist(), strict=True)
    return replace(category, levels=choose_levels(pairs))


def describe_target(column: Column, cells: pa.Array) -> Column:
    """Classes come back as they were written: integers stay integers, and yes and no stay text."""
    if column.kind == "category" and column.is_declared and are_plain_integers(cells):
        return replace(column, kind="number", levels=())
    if column.kind == "boolean" and not column.is_declared:
        labels = as_category(column, without_blank_words(as_text(cells)))
        if len(labels.levels) == 2 and set(map(fold, labels.levels)) != {"true", "false"}:
            return labels
    return column


def _infer(name: str, cells: pa.Array, may_identify: bool) -> ColumnKind:
    if cells.null_count == len(cells):
        return "category"  # which can take whatever new rows bring
    if pa.types.is_boolean(cells.type):
        return "boolean"
    if pa.types.is_timestamp(cells.type):
        return "date"
    kind = "number" if is_numeric(cells) else _kind_of_text(name, cells)
    if kind == "number" and _are_codes(cells):
        kind = "category"
    if kind == "number":
        return "identifier" if may_identify and _numbers_identify(name, cells) else "number"
    return _kind_of_labels(name, as_text(cells), may_identify) if kind == "category" else kind


def _numbers_identify(name: str, cells: pa.Array) -> bool:
    """Being unique is not enough: so are prices and years. The name must say so too."""
    is_key = is_named_as_key(name) or name == f"{UNNAMED}0"
    if not is_key and " ".join(words_of(name)) not in _ROW_NUMBER_NAMES:
        return False
    if _distinct_share(cells) <= 0.9 or not _are_whole(cells):
        return False
    return is_key or np.nanmax(parse_numbers(as_text(cells), POINT)) <= 2 * len(cells)


def _kind_of_text(name: str, text: pa.Array) -> ColumnKind:
    sample = without_blank_words(spread(text)).drop_null()
    if not len(sample):
        sample = spread(without_blank_words(text))
    counted = sample.value_counts()
    distinct, counts = counted.field("values"), counted.field("counts").to_numpy()
    if (
        0 < len(distinct) <= _FEW_ROWS
        and _are_booleans(distinct)
        and _are_booleans(text.unique().drop_null())
    ):
        return "boolean"
    if is_named_as_key(name) and not is_number(without_blank_words(text).drop_null()).all():
        return "category"
    if _prevail(is_number(distinct), counts):
        return "number"
    return "date" if _prevail(is_date(distinct), counts) else "category"


def _prevail(fits: np.ndarray, counts: np.ndarray) -> bool:
    """Whether the distinct values that do not fit are strays, to be reported, or make the column labels."""
    fitting, others = int(fits.sum()), int((~fits).sum())
    if not others or not fitting:
        return fitting > 0
    are_rare = counts[~fits].sum() <= max(1, counts.sum() / 100)
    return (fitting >= 3 and are_rare) or (fitting > 10 and others <= max(3, fitting / 20))


def _are_booleans(distinct: pa.Array) -> bool:
    words = set(map(fold, distinct.to_pylist()))
    answers = words - BLANK_WORDS
    if not answers <= TRUTH.keys() or answers <= {"0", "1"} or len(words - answers) > 1:
        return False
    # A column of nothing but F, or NO, may be women or Norway.
    return len({TRUTH[answer] for answer in answers}) == 2 or answers <= {"true", "false"}


def _are_codes(cells: pa.Array) -> bool:
    """Digits that a number would not give back: a leading zero, or more than a float can hold."""
    if pa.types.is_integer(cells.type):
        return pc.max(cells).as_py() > EXACT_INTEGERS or pc.min(cells).as_py() < -EXACT_INTEGERS
    if not is_text(cells) or not _are_whole(spread(cells, 100)):
        return False
    digits = cells.filter(pc.ascii_is_decimal(pc.ascii_ltrim(cells, "-")))
    lengths = pc.binary_length(digits)
    if pc.any(pc.and_(pc.starts_with(digits, "0"), pc.greater(lengths, 1))).as_py():
        return True
    long = digits.filter(pc.greater(lengths, 15)).cast(pa.float64())
    return bool(pc.any(pc.greater_equal(pc.abs(long), float(EXACT_INTEGERS))).as_py())


def _are_whole(cells: pa.Array) -> bool:
    if is_text(cells):
        return bool(pc.all(pc.match_substring_regex(without_blank_words(cells), r"^-?\d+(\.0+)?$")).as_py())
    values = cells.to_numpy(zero_copy_only=False)[is_filled(cells)]
    return bool((values == np.round(values)).all())


def _kind_of_labels(name: str, text: pa.Array, may_identify: bool) -> ColumnKind:
    share = _distinct_share(text)
    if may_identify and is_named_as_key(name) and share > 0.9:
        return "identifier"
    if share * (len(text) - text.null_count) < _FEW_ROWS:
        return "category"
    words = pc.mean(pc.list_value_length(pc.utf8_split_whitespace(spread(text)))).as_py()
    if (words >= 4 and share > 0.2) or (words >= 1.5 and share > 0.8):
        return "text"
    return "identifier" if may_identify and share > 0.95 else "category"


def _distinct_share(cells: pa.Array) -> float:
    return pc.count_distinct(cells).as_py() / (len(cells) - cells.null_count)
