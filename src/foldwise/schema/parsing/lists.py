"""Several values in one cell: a list of numbers, such as an embedding, or the boxes ticked on a form."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.io.cells import NO_TEXT, TEXT
from foldwise.io.limits import MAX_COLUMNS

LIST = "list"  # the format of lists of any length. Those of one length have `list of 4`

_ITEM = r"(?:[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|(?i:nan|null|none|-?inf|-?infinity))"
_LIST = rf"^[\[({{]\s*(?:{_ITEM}(?:[\s,]+{_ITEM})*[\s,]*)?[\])}}]$"


def is_list(text: pa.Array) -> np.ndarray:
    """As JSON, Python or NumPy writes one. `[70, 80)` is a range, and `(40)` a negative number."""
    is_range = pc.match_substring_regex(text, r"^\[.*\)$|^\(.*\]$|^\([^\s,]*\)$")
    return (
        pc.and_not(pc.match_substring_regex(text, _LIST), is_range)
        .fill_null(False)
        .to_numpy(zero_copy_only=False)
    )


def parse_lists(text: pa.Array) -> pa.LargeListArray:
    """Lists of float64, null where a cell is blank or no list."""
    text = pc.if_else(is_list(text), text, NO_TEXT)
    words = pc.ascii_split_whitespace(pc.ascii_trim(pc.replace_substring(text, ",", " "), "[](){} \t\r\n"))
    items = words.flatten()
    is_item = pc.not_equal(items, "").to_numpy(zero_copy_only=False)  # an empty list splits into one ""
    items = items.filter(is_item)
    is_blank = pc.is_in(pc.ascii_lower(items), pa.array(["null", "none"], TEXT))
    numbers = pc.if_else(is_blank, pa.scalar("nan", TEXT), items).cast(pa.float64())
    ends = np.append(0, np.cumsum(is_item))[words.offsets.to_numpy()]
    return pa.LargeListArray.from_arrays(ends, numbers, mask=text.is_null())


def list_format(text: pa.Array) -> str | None:
    """None for whole numbers in lists of several lengths. They are codes, and are read as words."""
    lists = parse_lists(text)
    lengths = pc.list_value_length(lists).drop_null().unique().to_pylist()
    if len(lengths) == 1 and 0 < lengths[0] <= MAX_COLUMNS:
        return f"{LIST} of {lengths[0]}"
    return LIST if (lists.flatten().to_numpy() % 1 > 0).any() else None


def are_ticked_boxes(cells: list[str]) -> bool:
    """Whether `1,2` lists two options and is no decimal: no option comes twice, and most also come alone."""
    if not all(re.fullmatch(r"[1-9]\d?(,[1-9]\d?)*", cell) for cell in cells):
        return False
    ticked = [cell.split(",") for cell in cells]
    alone, later = (
        {each[0] for each in ticked if len(each) == 1},
        {box for each in ticked for box in each[1:]},
    )
    are_distinct = all(len(set(each)) == len(each) for each in ticked)
    return are_distinct and later != {"5"} and len(later & alone) > len(later) / 2
