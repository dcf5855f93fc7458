"""When two pieces of text are the same label, or the same word for yes, no or a blank."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

# Blank among numbers, dates and booleans. Among labels, these are labels.
BLANK_WORDS = frozenset(
    {"?", "-", "--", ".", "na", "n/a", "n.a.", "nan", "nat", "null", "none", "nil", "<na>", "\\n", "missing"}
    | {"\N{EN DASH}", "\N{EM DASH}", "#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
TRUTH = {
    **dict.fromkeys(("true", "t", "yes", "y", "on", "1", "wahr", "ja", "vrai", "oui"), True),
    **dict.fromkeys(("false", "f", "no", "n", "off", "0", "falsch", "nein", "faux", "non"), False),
}

_WHOLE_WITH_POINT = re.compile(r"(-?\d+)\.0+")
_CODE = re.compile(r"0*(\d+?)(?:(\.\d*[1-9])0*)?")


def fold(text: str) -> str:
    """What is left of a label without its letter case, spare spaces and a number's `.0`."""
    folded = " ".join(unicodedata.normalize("NFC", text).casefold().split())
    whole = _WHOLE_WITH_POINT.fullmatch(folded)
    return whole[1] if whole else folded


def words_of(name: str) -> list[str]:
    """`customerID`, `Customer Id` and `customer_id` have the same words."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def choose_levels(counts: Iterable[tuple[str, int]], listed: Iterable[str] = ()) -> tuple[str, ...]:
    """One level for each label, in its commonest spelling. Two spellings that are both `listed` stay two."""
    listed = set(listed)
    folded = Counter(map(fold, listed))
    apart = {text for text in listed if folded[fold(text)] > 1}
    variants: dict[tuple[str, bool], Counter[str]] = defaultdict(Counter)
    for text, count in counts:
        variants[text if text in apart else fold(text), text in apart][text] += count
    return tuple(sorted(map(_commonest, variants.values())))


def _commonest(spellings: Counter[str]) -> str:
    return min(spellings, key=lambda text: (-spellings[text], len(text), text))


class Spellings:
    """Finds the level that a cell means, also when a spreadsheet has turned the code 007 into 7."""

    def __init__(self, levels: Collection[str]) -> None:
        self._levels = set(levels)
        self._by_fold = {fold(level): level for level in levels}
        self._by_value: dict[str, list[str]] = defaultdict(list)
        for folded, level in self._by_fold.items():
            if value := _value(folded):
                self._by_value[value].append(level)

    def find(self, text: str) -> str | None:
        if text in self._levels:
            return text
        folded = fold(text)
        if folded in self._by_fold:
            return self._by_fold[folded]
        # Zeros may have been lost on either side, but 001 is never 01.
        if len(found := self.with_value(folded)) == 1:
            return found[0]
        return self._by_fold.get(_value(folded) or "")

    def with_value(self, number: str) -> list[str]:
        """The levels that turn into this number."""
        return self._by_value.get(number, [])


def _value(code: str) -> str | None:
    """A code as a number would write it: without zeros in front, or at the end of its decimals."""
    parts = _CODE.fullmatch(code)
    return parts and parts[1] + (parts[2] or "")
