"""What the data checks and the model diagnostics have to say."""

from dataclasses import dataclass
from typing import Literal

Severity = Literal["note", "warning", "error"]


@dataclass(frozen=True)
class Finding:
    check: str
    severity: Severity  # an error stops the run
    message: str
    advice: str
    columns: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.severity.capitalize()}: {self.message} {self.advice}"
