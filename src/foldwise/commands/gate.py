"""The current model against the champion, on rows that neither has learnt from."""

from pathlib import Path

from foldwise.core.errors import FoldwiseError
from foldwise.inference.model import Model
from foldwise.monitoring.gate import Verdict, judge
from foldwise.project.paired_rows import paired_rows


def compare(current: Model, champion: Model, file: Path | None, time: str | None = None) -> Verdict:
    """Compare by the current model's metric and weights, on the file's rows or else on the test rows."""
    try:
        return judge(paired_rows(current, champion, file, time))
    except FoldwiseError as error:
        raise FoldwiseError(
            f"{error} The champion stays. `foldwise promote --version N` promotes with no comparison."
        ) from error
