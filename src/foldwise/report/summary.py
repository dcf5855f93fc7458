"""The few lines that end a run. They are printed after every `dvc repro`, so this imports little."""

import math

from foldwise.core.findings import Finding
from foldwise.core.wording import counted, number
from foldwise.evaluation.results import STANDINGS, Estimate, Evaluation

# Beside the search's metric, the one that most readers know.
FAMILIAR = {"binary": "roc_auc", "multiclass": "accuracy", "regression": "r2"}
FAMILY_STANDINGS = {"tied": "too close to call", "seems worse": "far behind, on a few rows"}
HOLDS_ROWS = "This model holds training rows. Share it only with those who may see the data."
_UP_TO_ONE = ("roc_auc", "average_precision", "precision_at_top", "accuracy", "balanced_accuracy", "f1", "r2")
_SPLIT_CHECKS = ("duplicate_rows", "repeated_entity", "time_order")
_MOST_FINDINGS = 5


def summarise(evaluation: Evaluation, checks: list[Finding]) -> str:
    """The families' scores, the model's, and what needs attention."""
    warnings = [each for each in all_findings(evaluation, checks) if each.severity != "note"]
    shown = [*warnings, *(each for each in evaluation.diagnostics if each.severity == "note")]
    attention = [f"  - {each.message} {each.advice}" for each in shown[:_MOST_FINDINGS]]
    if len(shown) > _MOST_FINDINGS:
        attention.append(f"  - and {len(shown) - _MOST_FINDINGS} more in the report")
    blocks = [
        _leaderboard(evaluation),
        _scores(evaluation),
        [against_last_season(evaluation)] if evaluation.backtest else [],
        ["Needs attention" if warnings else "Notes", *attention] if attention else [],
        [HOLDS_ROWS] * evaluation.model.holds_rows,
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def all_findings(evaluation: Evaluation, checks: list[Finding]) -> list[Finding]:
    """Warnings first. Those about the split lead, as every score depends on it."""
    findings = [*evaluation.diagnostics, *checks]
    return sorted(findings, key=lambda each: (each.severity == "note", each.check not in _SPLIT_CHECKS))


def leading_metrics(found: Evaluation) -> list[str]:
    return [name for name in dict.fromkeys([found.metric, FAMILIAR[found.task]]) if name in found.estimates]


def written(value: float | None, metric: str) -> str:
    """A score, to as many digits as can matter."""
    return f"{value:z.3f}" if value is not None and metric in _UP_TO_ONE and value > -10 else number(value)


def interval(estimate: Estimate, metric: str) -> str:
    if math.isnan(estimate.low + estimate.high):
        return "too few rows"
    return f"{written(estimate.low, metric)} to {written(estimate.high, metric)}"


def in_sentence(title: str) -> str:
    """A metric's title without its capital, unless that is a name's or an abbreviation's."""
    is_plain = title.split()[0] in ("Log", "Average", "Accuracy", "Balanced", "Pinball", "Precision", "Gamma")
    return title.lower() if is_plain else title


def against_last_season(found: Evaluation) -> str:
    if not found.backtest:
        return ""
    season, compared = found.backtest.season, found.backtest.against_last_season
    rival = f"the last season of {season:,} steps" if season > 1 else "the last value"
    is_loss = not found.higher_is_better and 0 < compared.rival < math.inf
    gain = f", a gain of {compared.gain.value / compared.rival:z.0%}" if is_loss else ""
    return (
        f"The forecast {STANDINGS[compared.standing]} repeating {rival}: its "
        f"{in_sentence(found.titles[found.metric])} is {written(compared.score, found.metric)} against "
        f"{written(compared.rival, found.metric)}{gain}."
    )


def family_standings(found: Evaluation) -> list[str]:
    return ["best", *(FAMILY_STANDINGS.get(family.standing, "behind") for family in found.families[1:])]


def _leaderboard(found: Evaluation) -> list[str]:
    rows = [
        (family.family, number(family.score), counted(family.trials, "trial"), standing)
        for family, standing in zip(found.families, family_standings(found), strict=True)
    ]
    members = counted(len(found.model.members), "member")
    rows.append(("the model", number(found.cv.get(found.metric)), members, ""))
    direction = "higher" if found.higher_is_better else "lower"
    return [f"Cross-validation: {found.titles[found.metric]}, {direction} is better", *_aligned(rows)]


def _scores(found: Evaluation) -> list[str]:
    baseline, column, rows = found.baseline, found.column, []
    for name in leading_metrics(found):
        estimate = found.estimates[name]
        against = f"against {written(baseline.scores[name], name)} for predicting the {baseline.name}"
        if column and name in column.scores:
            against += f", {written(column.scores[name].rival, name)} for {column.name!r}"
        rows.append(
            (found.titles[name], written(estimate.value, name), f"({interval(estimate, name)})", against)
        )
    where = "Test" if found.judged_on == "test" else "No test rows. Out of fold"
    return [f"{where}: {counted(found.judged_rows, 'row')}, with 95% intervals", *_aligned(rows)]


def _aligned(rows: list[tuple[str, str, str, str]]) -> list[str]:
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    return [("  " + "  ".join(map(str.ljust, row, widths, strict=False))).rstrip() for row in rows]
