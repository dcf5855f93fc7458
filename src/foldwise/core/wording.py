"""Numbers and names as people read them. Standard library only."""

import math
from collections.abc import Iterable


def number(value: float | None, digits: int = 4) -> str:
    """A measurement to a few significant digits, with its trailing zeros, so that columns line up."""
    if value is None or not math.isfinite(value):
        return "n/a"
    if value == 0:
        return "0"
    if not 1e-6 <= abs(value) < 1e13:
        return f"{value:.{digits - 1}e}"
    return f"{value:,.{max(digits - 1 - math.floor(math.log10(abs(value))), 0)}f}"


def amount(value: float) -> str:
    """A value of the user's, such as a year or a price, without needless zeros."""
    return f"{value:,.0f}" if 10_000 <= abs(value) < 1e18 else f"{value:.5g}"


def joined(words: Iterable[str]) -> str:
    """Such as `a, b and c`."""
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
