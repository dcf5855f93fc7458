"""The Inspection: what a model relies on, and how. reports/explanation.json holds one."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Inspection:
    importance: Any
    dependence: Any
    coefficients: Any
    rules: Any
