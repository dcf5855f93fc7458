"""Inferring what a column holds. A sample decides, and typing then verifies every cell.

Blanks aside, a column has the type of the first rule that its cells fit. docs/data.md has the same table.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.core.task import ColumnKind
from foldwise.io.cells import EXACT_INTEGERS, as_text, is_numeric, is_text, spread, write
from foldwise.io.header import UNNAMED
from foldwise.io.labels import BLANK_WORDS, TRUTH, choose_levels, fold, words_of
from foldwise.schema.columns import Column
from foldwise.schema.parsing.convert import INTEGER, are_plain_integers, without_markers
from foldwise.schema.parsing.dates import is_date
from foldwise.schema.parsing.lists import are_ticked_boxes, is_list, list_format
from foldwise.schema.parsing.measures import HOURS, commonest_unit, parse_durations, parse_measures
from foldwise.schema.parsing.numbers import POINT, STYLES, is_number, parse_numbers, without_blank_words

_KEY_WORDS = {"id", "uuid", "guid", "key", "identifier"}
_ROW_NUMBER_NAMES = {"index", "idx", "row", "rownum", "rowid", "rownames", "row number", "no", "nr"}
_FEW_CHOICES = 12  # values such as "36 months" or "3+" are then a form's choices, and stay labels
_FEW_ROWS = 20
_CODE = r"^(?:[A-Za-z]{1,3}[-.]?\d[\w.]*|\d+[A-Z]{1,2})$"
# Chinese, Japanese and Thai have no spaces, and about two characters to a word.
_WORD = re.compile(
    r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]{1,2}|[^\s,;|\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]+"
)


@dataclass(frozen=True)
class Evidence:
    """A column's name and cells, and what the rules ask about them. Each is worked out only if asked."""

    name: str
    cells: pa.Array
    may_identify: bool

    @cached_property
    def _counted(self) -> pa.StructArray:
        sample = without_blank_words(as_text(spread(self.cells))).drop_null()
        return (sample if len(sample) else spread(without_blank_words(as_text(self.cells)))).value_counts()

    @property
    def sample(self) -> pa.Array:
        """Distinct cells from all over the column, as text."""
        return self._counted.field("values")

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.null_count

    @cached_property
    def distinct_share(self) -> float:
        return len(self.cells.unique().drop_null()) / self.filled  # twice as fast as count_distinct

    @cached_property
    def are_numbers(self) -> bool:
        if is_numeric(self.cells):
            return True
        if is_named_as_key(self.name):
            return bool(len(self.sample) and is_number(without_blank_words(self.cells).drop_null()).all())
        return self.mostly(is_number(self.sample))

    def nearly_all(self, fits: np.ndarray) -> bool:
        """Whether the values of the sample that do not fit are strays, which are refused with their rows."""
        counts = self._counted.field("counts").to_numpy()
        are_rare = fits.sum() >= 3 and counts[~fits].sum() <= max(1, counts.sum() / 100)
        return bool(fits.any() and (fits.all() or are_rare))

    def mostly(self, fits: np.ndarray) -> bool:
        """As `nearly_all`, but a word among many numbers is a stray however often it comes."""
        return self.nearly_all(fits) or bool(fits.sum() > 10 and (~fits).sum() <= max(3, fits.sum() / 20))


def _are_booleans(column: Evidence) -> bool:
    if not is_text(column.cells) or len(column.sample) > _FEW_ROWS:
        return pa.types.is_boolean(column.cells.type)
    if not set(map(fold, column.sample.to_pylist())) - {"0", "1"} <= TRUTH.keys():
        return False
    words = set(map(fold, column.cells.unique().drop_null().to_pylist()))
    answers = words - BLANK_WORDS
    if not answers <= TRUTH.keys() or answers <= {"0", "1"} or len(words - answers) > 1:
        return False
    # A column of nothing but F, or NO, may be women or Norway.
    return len({TRUTH[answer] for answer in answers}) == 2 or answers <= {"true", "false"}


def _are_dates(column: Evidence) -> bool:
    if pa.types.is_timestamp(column.cells.type):
        return True
    return (
        not column.are_numbers and not is_named_as_key(column.name) and column.mostly(is_date(column.sample))
    )


def _are_lists(column: Evidence) -> bool:
    return (
        not column.are_numbers
        and column.nearly_all(is_list(column.sample))
        and len(column.sample) > _FEW_CHOICES
    )


def _are_keys(column: Evidence) -> bool:
    """Being unique is not enough for numbers: so are prices and years. The name must say so too."""
    is_key = is_named_as_key(column.name) or (column.name == f"{UNNAMED}0" and column.are_numbers)
    is_row_number = " ".join(words_of(column.name)) in _ROW_NUMBER_NAMES
    if not (column.may_identify and (is_key or is_row_number) and column.distinct_share > 0.9):
        return False
    if not column.are_numbers:
        return is_key
    values = parse_numbers(as_text(column.cells), POINT)
    return not (values % 1 > 0).any() and (is_key or np.nanmax(values, initial=0) <= 2 * len(values))


def _are_amounts(column: Evidence) -> bool:
    if not column.are_numbers or _are_digit_codes(column):
        return False
    return is_numeric(column.cells) or not are_ticked_boxes(column.sample.to_pylist())


def _are_measures(column: Evidence) -> bool:
    """If values nearly all differ, two or three units are a mistake to point out, not a sign of labels."""
    if column.are_numbers or is_named_as_key(column.name) or len(column.sample) <= _FEW_CHOICES:
        return False
    if not column.mostly(
        pc.match_substring_regex(column.sample, r"^[^A-Za-z]*\d|^[A-Z]{1,3}\W").to_numpy(False)
    ):
        return False  # a quick look, which spares most labels the slower ones
    if column.nearly_all(~np.isnan(parse_durations(column.sample, HOURS))):
        return True
    for style in STYLES:
        if (units := parse_measures(column.sample, style).units) is None:
            continue
        is_same = pc.is_in(units, pa.array(["", commonest_unit(units)], units.type))
        are_mixed = not units.null_count and len(units.unique()) <= 3 and column.distinct_share > 0.95
        if are_mixed or column.nearly_all(is_same.to_numpy(zero_copy_only=False)):
            return True
    return False


def _is_prose(column: Evidence) -> bool:
    share = column.distinct_share
    if share * column.filled < _FEW_ROWS or share <= 0.2:
        return False
    words = np.mean(
        [len(_WORD.findall(cell[:200])) for cell in as_text(spread(column.cells, 500)).to_pylist()]
    )
    return bool(words >= 4 or (words >= 1.5 and share > 0.8))


def _are_unique_words(column: Evidence) -> bool:
    share = column.distinct_share
    return column.may_identify and share > 0.95 and share * column.filled >= _FEW_ROWS


RULES: list[tuple[Callable[[Evidence], bool], ColumnKind]] = [
    (_are_booleans, "boolean"),  # yes, no
    (_are_dates, "date"),  # 31/01/2024
    (_are_keys, "identifier"),  # under a name such as order_id
    (_are_amounts, "number"),  # 1,234.5
    (_are_measures, "number"),  # 173.18kg, <5, 1:23:45
    (_are_lists, "text"),  # [0.1, 0.7]
    (_is_prose, "text"),
    (_are_unique_words, "identifier"),
]


def describe(column: Column, cells: pa.Array, may_identify: bool) -> Column:
    """The column with its kind, unless that is declared, and with its levels."""
    cells = without_markers(cells, replace(column, kind="number"))
    evidence = Evidence(column.name, cells, may_identify)
    if not column.is_declared and evidence.filled:  # an empty category can take whatever new rows bring
        column = replace(column, kind=next((kind for fits, kind in RULES if fits(evidence)), "category"))
        if column.kind == "text" and _are_lists(evidence):
            return replace(column, format=list_format(cells))
    if column.kind == "identifier":
        return replace(column, format=INTEGER if are_plain_integers(cells) else None)
    return as_category(column, cells) if column.kind == "category" else column


def as_category(column: Column, cells: pa.Array) -> Column:
    category = replace(column, kind="category", format=None, unit=None)
    counts = as_text(without_markers(cells, category)).drop_null().value_counts()
    pairs = zip(counts.field("values").to_pylist(), counts.field("counts").to_pylist(), strict=True)
    allowed = [str(write(value)) for value in (column.rules and column.rules.allowed) or ()]
    return replace(category, levels=choose_levels(pairs, allowed))


def is_named_as_key(name: str) -> bool:
    words = words_of(name)
    return words[:1] == ["id"] or bool(_KEY_WORDS.intersection(words[-1:]))


def are_letter_codes(strays: pa.Array, rows: int) -> bool:
    """Whether the cells that are no numbers are codes such as V56, so that the numbers are codes too."""
    codes = pc.sum(pc.match_substring_regex(strays, _CODE)).as_py() or 0
    return codes > len(strays) / 2 and codes >= max(2, min(5, rows / 100))


def _are_digit_codes(column: Evidence) -> bool:
    """Digits that a number would not give back: a leading zero, or more than a float can hold.

    A few such cells are slips, unless all cells have the same width, as postcodes do.
    """
    cells, is_one_width = column.cells, False
    if pa.types.is_integer(cells.type):
        odd = int(np.count_nonzero(np.abs(cells.drop_null().to_numpy().astype(float)) >= EXACT_INTEGERS))
    elif (
        is_text(cells) and pc.mean(pc.match_substring_regex(column.sample, r"^-?\d+(\.0+)?$")).as_py() > 0.95
    ):
        digits = cells.filter(pc.ascii_is_decimal(pc.ascii_ltrim(cells, "-")))
        lengths = pc.binary_length(digits)
        odd = pc.sum(pc.and_(pc.starts_with(digits, "0"), pc.greater(lengths, 1))).as_py() or 0
        long = digits.filter(pc.greater(lengths, 15)).cast(pa.float64()).to_numpy()
        odd += int(np.count_nonzero(np.abs(long) >= EXACT_INTEGERS))
        is_one_width = pc.min(lengths) == pc.max(lengths)
    else:
        return False
    slips = 0 if column.filled < 10 else 1 if is_one_width else max(1, column.filled / 100)
    return bool(odd > slips)
