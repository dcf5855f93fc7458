"""Search spaces as params.yaml writes them: a range, a list of choices, or one fixed value."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

from foldwise.core.errors import FoldwiseError, suggest
from foldwise.families.base import Family
from foldwise.features.views import VIEWS

SCALES = ("uniform", "log", "int", "log_int")
_GRID_POINTS = 4
_ANY_FAMILY = {"features": list(VIEWS), "target": ["plain", "log", "poisson"], "max_rows": None}


@dataclass(frozen=True)
class Range:
    low: float
    high: float
    is_log: bool
    is_whole: bool

    def at(self, share: float) -> float:
        """The value a share of the way along."""
        low, high = (self.low - 0.499, self.high + 0.499) if self.is_whole else (self.low, self.high)
        value = low * (high / low) ** share if self.is_log else low + (high - low) * share
        return round(value) if self.is_whole else float(min(max(float(f"{value:.3g}"), low), high))

    def position(self, value: float) -> float:
        stretch = math.log if self.is_log else float
        return (stretch(value) - stretch(self.low)) / (stretch(self.high) - stretch(self.low))

    def grid(self) -> list[Any]:
        return list(dict.fromkeys(self.at(step / (_GRID_POINTS - 1)) for step in range(_GRID_POINTS)))

    def __contains__(self, value: Any) -> bool:
        return _is_number(value) and self.low <= value <= self.high


@dataclass(frozen=True)
class Choice:
    options: list[Any]

    def at(self, share: float) -> Any:
        return self.options[int(share * len(self.options))]

    def grid(self) -> list[Any]:
        return self.options

    def __contains__(self, value: Any) -> bool:
        return value in self.options


Space = dict[str, Range | Choice]


def parse_space(written: dict[str, Any], key: str = "space") -> Space:
    return {name: _parse(value, f"{key}.{name}") for name, value in written.items()}


def check_space(name: str, family: Family, written: dict[str, Any]) -> None:
    """Refuse an unknown hyperparameter, or a value of the wrong kind."""
    known = parse_space(dict.fromkeys(family.other_keys()) | family.space | _ANY_FAMILY)
    for setting, dimension in parse_space(written, f"families.{name}.space").items():
        key = f"params.yaml: families.{name}.space.{setting}"
        if setting not in known:
            raise FoldwiseError(f"{key} is not a hyperparameter of {name}. {suggest(setting, known)}")
        for value in dimension.grid():
            if expected := _expected(setting, value, known[setting].grid(), setting in family.other_keys()):
                raise FoldwiseError(f"{key} cannot be {value!r}. {expected}")


def _expected(setting: str, value: Any, usual: list[Any], is_open: bool) -> str | None:
    """What is wrong with a value, going by the usual ones. An open setting is its library's to judge."""
    if all(isinstance(option, str) for option in usual) and value not in usual:
        return suggest(value, usual)
    if all(isinstance(option, bool) for option in usual) and not isinstance(value, bool):
        return "Expected true or false."
    if setting in ("rounds", "max_rows") and not (type(value) is int and value >= 1):
        return "Expected a whole number, 1 or more."
    if not all(map(_is_number, usual)):
        return None
    if not _is_number(value):
        return None if is_open else "Expected a number."
    if isinstance(value, float) and all(isinstance(option, int) for option in usual):
        return "Expected a whole number. For a range, use int or log_int."
    return "It cannot be negative." if value < 0 <= min(usual) else None


def _parse(value: Any, key: str) -> Range | Choice:
    if not isinstance(value, dict):
        if value == []:
            raise FoldwiseError(f"params.yaml: {key} is an empty list. Give it at least one value.")
        return Choice(value if isinstance(value, list) else [value])
    scale, bounds = next(iter(value.items()), ("", []))
    if len(value) != 1 or scale not in SCALES:
        raise FoldwiseError(f"params.yaml: {key} has no such range as {scale!r}. {suggest(scale, SCALES)}")
    is_pair = isinstance(bounds, list) and len(bounds) == 2 and all(map(_is_number, bounds))
    if not is_pair or bounds[0] >= bounds[1]:
        raise FoldwiseError(f"params.yaml: {key}.{scale} must be [lowest, highest], not {bounds!r}.")
    if "log" in scale and bounds[0] <= (0.5 if "int" in scale else 0):
        raise FoldwiseError(f"params.yaml: {key}.{scale} must start above 0, not at {bounds[0]!r}.")
    return Range(bounds[0], bounds[1], is_log="log" in scale, is_whole="int" in scale)


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)
