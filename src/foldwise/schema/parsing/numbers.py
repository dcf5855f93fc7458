"""Numbers as people write them: `1,234.5`, `1.234,5`, `$12`, `8.9%`, `(40)`."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.io.cells import NO_TEXT, TEXT
from foldwise.io.labels import BLANK_WORDS

POINT, COMMA = "1,234.5", "1.234,5"
STYLES = (POINT, COMMA)

_BLANK_WORDS = pa.array(sorted(BLANK_WORDS), TEXT)
_SPACE = r"[ \x{a0}\x{202f}\x{2009}]"
SIGN = r"(?:(?:US|R|C|A)?\p{Sc}|%|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR)"  # a currency, or percent
_MINUS = r"[-\x{2212}]"


def _pattern(decimal: str, thousands: str) -> str:
    separator = rf"(?:{thousands}|{_SPACE}|['\x{{2019}}])"
    whole = rf"\d+|[1-9]\d{{0,2}}(?:{separator}\d{{3}})+|[1-9]\d?(?:{thousands}\d\d)+{thousands}\d{{3}}"
    digits = rf"(?:(?:{whole})(?:{decimal}\d*)?|{decimal}\d+)(?:[eE][-+]?\d+)?|(?i:inf|infinity)"
    before, after = rf"(?:{SIGN}{_SPACE}?)?", rf"(?:{_SPACE}?{SIGN})?"
    amount = rf"{before}(?:{digits}){after}"
    signed = rf"{before}(?:\+|{_MINUS})?{amount}|{amount}{_MINUS}|{before}\({amount}\){after}"
    return f"^(?:{signed})$"


_PATTERNS = {POINT: _pattern(r"\.", ","), COMMA: _pattern(",", r"\.")}


def parse_numbers(text: pa.Array, style: str) -> np.ndarray:
    """NaN where a cell is blank or no number."""
    values = parse_plain(text, style)
    if values is None:
        encoded = text.dictionary_encode()
        values = _parse_dressed(encoded.dictionary, style).take(encoded.indices)
    return values.to_numpy(zero_copy_only=False)


def without_blank_words(text: pa.Array) -> pa.Array:
    return pc.if_else(pc.is_in(pc.ascii_lower(text), _BLANK_WORDS), NO_TEXT, text)


def is_number(text: pa.Array) -> np.ndarray:
    """In either style."""
    matches = ~np.isnan(parse_numbers(text, POINT))
    return matches if matches.all() else matches | ~np.isnan(parse_numbers(text, COMMA))


def with_separators(text: pa.Array) -> pa.Array:
    """The cells whose value may depend on the style."""
    text = text.filter(pc.invert(pc.ascii_is_decimal(text)))
    return text.filter(pc.or_(pc.match_substring(text, "."), pc.match_substring(text, ",")))


def parse_plain(text: pa.Array, style: str) -> pa.Array | None:
    """The quick way, for a column of nothing but digits, decimal marks and blanks. Otherwise None."""
    values = _cast(text, style)
    return _cast(without_blank_words(text), style) if values is None else values


def _cast(text: pa.Array, style: str) -> pa.Array | None:
    if style == COMMA:
        if pc.any(pc.match_substring(text, ".")).as_py():
            return None
        text = pc.replace_substring(text, ",", ".")
    try:
        if len(text) > 1000:
            text[:100].cast(pa.float64())  # a cast that fails on every cell is slow to fail
        return text.cast(pa.float64())
    except pa.ArrowInvalid:
        return None


def _parse_dressed(text: pa.Array, style: str) -> pa.Array:
    text = pc.if_else(pc.match_substring_regex(text, _PATTERNS[style]), text, NO_TEXT)
    is_negative = pc.match_substring_regex(text, rf"\(|(?:^|[^eE]){_MINUS}")
    decimal, thousands = (".", ",") if style == POINT else (",", ".")
    dress = rf"{SIGN}|{_SPACE}|[{thousands}()'\x{{2019}}\x{{2212}}]"
    bare = pc.utf8_trim(pc.replace_substring_regex(text, dress, ""), "+-")
    values = pc.replace_substring(bare, decimal, ".").cast(pa.float64())
    return pc.if_else(is_negative, pc.negate(values), values)
