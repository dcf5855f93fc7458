"""What the data checks and the model diagnostics have to say."""

from dataclasses import dataclass
from typing import Literal

from foldwise.core.errors import FoldwiseError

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


class FailedChecks(FoldwiseError):
    """Some findings are errors. It holds them all."""

    def __init__(self, findings: list[Finding]) -> None:
        super().__init__(findings)
        self.findings = findings

    def __str__(self) -> str:
        return "\n".join(f"{f.message} {f.advice}" for f in self.findings if f.severity == "error")
