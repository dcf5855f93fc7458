"""A chart's two axes: their ranges, ticks and labels."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.ticker import MaxNLocator

from foldwise.core.wording import amount
from foldwise.report.names import told_apart


class Scale(NamedTuple):
    label: str
    low: float
    high: float
    ticks: list[float]
    texts: list[str]


def numbers(label: str, *lines: Any, ticks: int = 5, write: Callable[[float], str] | None = None) -> Scale:
    values = np.concatenate([np.array(line, dtype=float).ravel() for line in lines])
    values = values[np.isfinite(values)]
    low, high = (values.min(), values.max()) if len(values) else (0.0, 1.0)
    margin = 0.06 * (high - low) if high - low > 1e-9 * abs(high) else 0.05 * abs(high) or 0.5
    low, high = low - margin, high + margin
    places = MaxNLocator(ticks, steps=[1, 2, 5, 10]).tick_values(low, high)
    shown = [float(place) for place in places if low <= place <= high]
    return Scale(label, low, high, shown, list(map(write or _writer(places), shown)))


def shares(label: str) -> Scale:
    return Scale(label, -0.02, 1.02, [0, 0.25, 0.5, 0.75, 1], ["0", "25%", "50%", "75%", "100%"])


def percent(value: float) -> str:
    return f"{round(100 * value, 6):zg}%"


def logarithms(label: str, logs: Any) -> Scale:
    """For values that are drawn as their logarithms to base 10."""
    even = numbers(label, logs, ticks=3)
    for steps in ((1,), (1, 3), (1, 2, 5)):
        powers = range(math.floor(even.low), math.ceil(even.high))
        values = [step * 10.0**power for power in powers for step in steps]
        values = [value for value in values if even.low <= math.log10(value) <= even.high]
        if len(values) > 1:
            break
    else:
        values = [float(f"{10**tick:.2g}") for tick in even.ticks]
    values = values[:: len(values) // 5 + 1]
    return even._replace(ticks=list(map(math.log10, values)), texts=list(map(amount, values)))


def days(label: str, values: Any) -> Scale:
    """For days since 1970."""
    ticks = np.quantile([min(values), max(values)], [0.1, 0.5, 0.9]).tolist()
    texts = [str(np.datetime64(round(tick), "D")) for tick in ticks]
    return numbers(label, values)._replace(ticks=ticks, texts=texts)


def names(label: str, texts: Sequence[object], letters: int, downwards: bool = False) -> Scale:
    """For things that are drawn at 0, 1, 2 and so on."""
    ends = (len(texts) - 0.4, -0.6) if downwards else (-0.6, len(texts) - 0.4)
    return Scale(label, *ends, list(range(len(texts))), told_apart(texts, letters))


def _writer(places: Sequence[float]) -> Callable[[float], str]:
    """Ticks with one number of decimals, in thousands or millions where they are large."""
    step, largest = places[1] - places[0], np.abs(places).max()
    units = [(1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k")]
    unit, suffix = next((each for each in units if largest >= 5 * each[0] and step >= each[0] / 10), (1, ""))
    decimals = max(-math.floor(math.log10(step / unit) + 1e-3), 0)
    if largest < 1e-4 or largest > 1e16:
        return lambda value: f"{value:z.3g}"
    return lambda value: f"{value / unit:z.{decimals}f}{suffix}" if abs(value) > step / 2 else "0"
