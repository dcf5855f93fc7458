"""The few lines that end a run. Standard library only, as they are printed after every `dvc repro`."""

from typing import Any

from foldwise.core.findings import Finding
from foldwise.core.wording import counted, number
from foldwise.evaluation.results import Evaluation
from foldwise.project import paths
from foldwise.project.results import load_evaluation, load_findings

Record = dict[str, Any]

# Beside the search's metric, the one that most readers know.
FAMILIAR = {"binary": "roc_auc", "multiclass": "accuracy", "regression": "r2"}
_UP_TO_ONE = ("roc_auc", "average_precision", "accuracy", "balanced_accuracy", "f1", "r2")
_MOST_FINDINGS = 5


def closing_summary() -> str:
    return (
        f"{summarise(load_evaluation(), load_findings())}\n\n"
        f"Next: open {paths.REPORT}, browse the runs with `foldwise ui`, or score new rows with\n"
        "      `foldwise predict FILE --out FILE`."
    )


def summarise(evaluation: Evaluation, checks: list[Finding]) -> str:
    found = vars(evaluation)
    warnings = [each for each in findings(found, list(map(vars, checks))) if each["severity"] != "note"]
    shown = [*warnings, *(each for each in found["diagnostics"] if each["severity"] == "note")]
    attention = [f"  - {each['message']} {each['advice']}" for each in shown[:_MOST_FINDINGS]]
    if len(shown) > _MOST_FINDINGS:
        attention.append(f"  - and {len(shown) - _MOST_FINDINGS} more in the report")
    blocks = [
        _leaderboard(found),
        _scores(found),
        ["Needs attention" if warnings else "Notes", *attention] if attention else [],
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def findings(found: Record, checks: list[Record]) -> list[Record]:
    """Of the model and of the data, warnings first."""
    return sorted([*found["diagnostics"], *checks], key=lambda each: each["severity"] == "note")


def leading_metrics(found: Record) -> list[str]:
    names = dict.fromkeys([found["metric"], FAMILIAR[found["task"]]])
    return [name for name in names if name in found["estimates"]]


def written(value: float | None, metric: str) -> str:
    """A score, to as many digits as can matter."""
    return f"{value:z.3f}" if value is not None and metric in _UP_TO_ONE and value > -10 else number(value)


def interval(estimate: Record, metric: str) -> str:
    if estimate["low"] is None or estimate["high"] is None:
        return "too few rows"
    return f"{written(estimate['low'], metric)} to {written(estimate['high'], metric)}"


def in_sentence(title: str) -> str:
    return (
        title.lower() if title.split()[0] in ("Log", "Average", "Accuracy", "Balanced", "Pinball") else title
    )


def standing(family: Record, place: int) -> str:
    return "best" if place == 0 else "cannot be told from the best" if family["is_tied"] else "behind"


def _leaderboard(found: Record) -> list[str]:
    rows = [
        (family["family"], number(family["score"]), counted(family["trials"], "trial"), standing(family, at))
        for at, family in enumerate(found["families"])
    ]
    members = counted(len(found["model"]["members"]), "member")
    rows.append(("the model", number(found["cv"].get(found["metric"])), members, ""))
    direction = "higher" if found["higher_is_better"] else "lower"
    return [f"Cross-validation: {found['titles'][found['metric']]}, {direction} is better", *_aligned(rows)]


def _scores(found: Record) -> list[str]:
    baseline, column, rows = found["baseline"], found["column"], []
    for name in leading_metrics(found):
        estimate, constant = found["estimates"][name], written(baseline["scores"][name], name)
        against = f"against {constant} for predicting the {baseline['name']}"
        if column and name in column["scores"]:
            against += f", {written(column['scores'][name]['column'], name)} for {column['name']!r}"
        value, bounds = written(estimate["value"], name), f"({interval(estimate, name)})"
        rows.append((found["titles"][name], value, bounds, against))
    where = "Test" if found["judged_on"] == "test" else "No test rows. Out of fold"
    return [f"{where}: {counted(found['judged_rows'], 'row')}, with 95% intervals", *_aligned(rows)]


def _aligned(rows: list[tuple[str, str, str, str]]) -> list[str]:
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    return [("  " + "  ".join(map(str.ljust, row, widths, strict=False))).rstrip() for row in rows]
