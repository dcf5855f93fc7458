"""`foldwise compare A B`: what changed from one model to another, and whether it helped."""

from pathlib import Path

from foldwise.commands.comparison import markdown
from foldwise.commands.comparison.sources import Candidate, open_candidate
from foldwise.core.errors import FoldwiseError
from foldwise.core.files import write_text
from foldwise.evaluation.segments.rates import row_metric
from foldwise.monitoring.gate import judge
from foldwise.monitoring.movement import moved_columns, moved_segments, verdict_sentence
from foldwise.project import paths
from foldwise.project.paired_rows import paired_rows


def run(first: str, second: str, on: Path | None, out: Path | None, trusted: list[str]) -> None:
    if out is not None and out.suffix.lower() != ".md":
        raise FoldwiseError(f"--out {out} must end in .md.")
    if on is None and not paths.TABLE.is_file():
        raise FoldwiseError("There are no test rows here. Run `dvc repro`, or pass rows with --on FILE.")
    text = _describe(open_candidate(first, trusted), open_candidate(second, trusted), on)
    if out is not None:
        write_text(out, text)
    print(text, end="")


def _describe(first: Candidate, second: Candidate, on: Path | None) -> str:
    blocks = [markdown.heading(first, second)]
    if first.digest == second.digest:
        blocks += ["**A and B are the same model.**", *markdown.what_changed(first, second)]
    else:
        paired = paired_rows(second.model, first.model, on)
        verdict = judge(paired)
        segments = moved_segments(paired, second.model)
        columns = moved_columns(paired, second.model, first.model)
        blocks += [
            f"**{verdict_sentence(verdict, 'B', 'A', markdown.code(verdict.metric))}**",
            *markdown.scores(verdict),
            *markdown.what_changed(first, second),
            *markdown.what_moved(row_metric(paired.task), segments, columns),
        ]
    return "\n\n".join(blocks) + "\n"
