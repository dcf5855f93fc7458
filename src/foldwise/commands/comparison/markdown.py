"""A comparison as Markdown that fits a pull request. It holds no rows, and users' text only as code."""

import re
from collections.abc import Iterable, Sequence

from foldwise.commands.comparison import changes
from foldwise.commands.comparison.changes import Change
from foldwise.commands.comparison.sources import Candidate
from foldwise.core.wording import counted, joined, number
from foldwise.monitoring.gate import Verdict
from foldwise.monitoring.movement import MovedColumn, MovedSegment

_MOST_CHANGES, _MOST_MOVED = 25, 6
_LONGEST_TEXT = 100


def code(text: str) -> str:
    """Inside a code span, nothing is a link, a mention or HTML. A bar would still end a table's cell."""
    text = "".join(letter if letter.isprintable() else " " for letter in text).strip() or " "
    if len(text) > _LONGEST_TEXT:  # long names tend to differ at either end
        text = f"{text[: _LONGEST_TEXT // 2]}…{text[-_LONGEST_TEXT // 2 :]}"
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def heading(first: Candidate, second: Candidate) -> str:
    return f"### {code(first.name)} (A) against {code(second.name)} (B)"


def scores(verdict: Verdict) -> list[str]:
    gain = verdict.gain
    row = [code(verdict.metric), number(verdict.champion), number(verdict.current), f"{gain.value:+.3g}"]
    left_out = f", leaving out {verdict.seen_rows:,} that match a training row" if verdict.seen_rows else ""
    return [
        _table(
            ["Metric", "A", "B", "Gain of B", "95% interval"],
            [[*row, f"{gain.low:+.3g} to {gain.high:+.3g}"]],
        ),
        f"Both were scored on the same {counted(verdict.rows, 'row')} that neither was trained on{left_out}.",
    ]


def what_changed(first: Candidate, second: Candidate) -> list[str]:
    parts = {
        "params": changes.changed_params(first, second),
        "data": changes.changed_data(first, second),
        "code": changes.changed_code(first, second),
        "model": changes.changed_model(first.model, second.model),
    }
    blocks = ["#### What changed"]
    if rows := [row for part, found in parts.items() for row in _change_rows(part, found or [])]:
        blocks.append(_table(["In", "What", "A", "B"], rows))
    if files := changes.changed_files(first, second):
        rest = f" and {len(files) - _MOST_CHANGES:,} more" if len(files) > _MOST_CHANGES else ""
        blocks.append(
            f"Files that differ between the commits: {', '.join(map(code, files[:_MOST_CHANGES]))}{rest}."
        )
    if same := [part for part in ("params", "data", "code") if parts[part] == []]:
        blocks.append(f"No change was found in the {joined(same)}.")
    if unknown := [part for part, found in parts.items() if found is None]:
        blocks.append(
            f"The {joined(unknown)} could not be compared, as MLflow has no run for one of the models."
        )
    return blocks


def what_moved(metric: str, segments: list[MovedSegment], columns: list[MovedColumn]) -> list[str]:
    blocks = ["#### Segments that moved"]
    if segments:
        rows = [
            [code(s.column), code(s.value), f"{s.rows:,}", number(s.before), number(s.after)]
            for s in segments[:_MOST_MOVED]
        ]
        blocks.append(
            f"Here B gains clearly more or less than overall. The scores are {code(metric)}; lower is better."
        )
        blocks.append(_table(["Column", "Segment", "Rows", "A", "B"], rows))
    else:
        blocks.append("In no segment does B gain clearly more or less than overall.")
    blocks.append("#### Columns that moved")
    if columns:
        rows = [
            [
                code(c.column),
                *("not used" if harm is None else number(harm, 3) for harm in (c.before, c.after)),
            ]
            for c in columns[:_MOST_MOVED]
        ]
        blocks.append(f"A column's importance is how much {code(metric)} rises when it is shuffled.")
        blocks.append(_table(["Column", "Importance in A", "Importance in B"], rows))
    else:
        blocks.append("No column clearly matters more to one model than to the other.")
    return blocks


def _change_rows(part: str, found: list[Change]) -> list[list[str]]:
    rows = [
        [part, *("none" if cell is None else code(cell) for cell in each)] for each in found[:_MOST_CHANGES]
    ]
    rest = len(found) - len(rows)
    return [*rows, [part, f"and {rest:,} more", "", ""]] if rest else rows


def _table(titles: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [titles, ["---"] * len(titles), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)
