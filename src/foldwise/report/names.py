"""Shortening the user's names so that they can still be told apart."""

import re
from collections import defaultdict
from collections.abc import Sequence
from os.path import commonprefix

_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")  # XML cannot hold most of these


def printable(text: object) -> str:
    return _UNPRINTABLE.sub(" ", str(text))


def clipped(text: object, letters: int) -> str:
    """Long names often differ only at the end, so the middle goes."""
    text = printable(text)
    tail = letters // 3 if letters > 10 else 0
    return text if len(text) <= letters else f"{text[: letters - tail - 1]}…{text[len(text) - tail :]}"


def told_apart(names: Sequence[object], letters: int) -> list[str]:
    """Each name in at most this many letters. Names that would look the same show where they differ.

    >>> told_apart(["income_in_the_year_2023_before_tax", "income_in_the_year_2024_before_tax"], 18)
    ['income…_2023_befo…', 'income…_2024_befo…']
    """
    texts = list(map(printable, names))
    short = [clipped(text, letters) for text in texts]
    for alike in _alike(short):
        for at in alike:
            # The place where it parts from the name that is most like it.
            others = (texts[other] for other in alike if other != at)
            place = max(len(commonprefix([texts[at], other])) for other in others)  # noqa: RUF071
            head = min(letters // 3, place)
            start = max(place - letters // 4, head)
            rest, room = texts[at][start:], letters - head - 1
            short[at] = f"{texts[at][:head]}…{rest if len(rest) <= room else rest[: room - 1] + '…'}"
    # With very few letters, or names that differ in several places, only a number will do.
    for number, at in enumerate(sorted(at for alike in _alike(short) for at in alike), 1):
        short[at] = f"{short[at][: letters - 1 - len(str(number))]} {number}"
    return short


def _alike(texts: list[str]) -> list[list[int]]:
    places = defaultdict(list)
    for at, text in enumerate(texts):
        places[text].append(at)
    return [each for each in places.values() if len(each) > 1]
