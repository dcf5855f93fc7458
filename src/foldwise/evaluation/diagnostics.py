"""What needs attention, in plain words."""

import math
from collections.abc import Iterator

from foldwise.core.findings import Finding
from foldwise.core.params import Params
from foldwise.core.wording import amount, counted, number
from foldwise.evaluation.plain import Record
from foldwise.tuning.space import Range, parse_space
from foldwise.tuning.trial import Search

_EDGE = 0.03  # of a range's length
_LEAST_GAP = 0.1  # of the baseline's score


def diagnose(found: Record, searches: list[Search], params: Params) -> list[Finding]:
    """`found` is the rest of evaluation.json. Warnings come first."""
    findings = [*_against_baselines(found), *_against_validation(found), *_gap(found), *_intervals(found)]
    for search in searches:
        findings += _search_problems(search)
        # The default ranges are a place to look for gains only if a draw from them leads.
        is_leading = search.family == found["families"][0]["family"]
        if search.complete:
            is_draw = search.best.number >= search.starts
            written = params.families[search.family].space
            findings += _edges(search, search.space if is_leading and is_draw else written)
    findings += _remarks(found, params)
    return sorted(findings, key=lambda finding: finding.severity != "warning")


def _against_baselines(found: Record) -> Iterator[Finding]:
    if not (found["baseline"]["gain"]["low"] or 0) > 0:
        yield Finding(
            "baseline", "warning",
            f"The model is not clearly better than always predicting the {found['baseline']['name']}.",
            "It needs more rows, or columns that say more about the target.",
        )  # fmt: skip
    column = found["column"]
    compared = column and column["scores"].get(column["metric"])
    if compared and not (compared["gain"]["low"] or 0) > 0:
        verdict = "worse" if (compared["gain"]["high"] or 0) < 0 else "not clearly better"
        yield Finding(
            "baseline_column", "warning", f"The model is {verdict} than the column {column['name']!r}.",
            "Keep what you have, or find out what that score knows that the features do not.",
            (column["name"],),
        )  # fmt: skip


def _against_validation(found: Record) -> Iterator[Finding]:
    metric = found["metric"]
    test, cv = found["estimates"].get(metric), found["cv"].get(metric)
    if found["judged_on"] != "test" or not test or None in (cv, test["low"], test["high"]):
        return
    # Cross-validation has noise of its own, so it must lie well outside the test rows' interval.
    bound = test["high"] if found["higher_is_better"] else test["low"]
    if _lead(found, cv, bound) > _lead(found, bound, test["value"]) / 2:
        yield Finding(
            "test_gap", "warning",
            f"The test rows score {number(test['value'])}, clearly worse than the {number(cv)} of "
            "cross-validation.",
            "They differ from the training rows. Trust the test score, and look for a shift over time.",
        )  # fmt: skip


def _gap(found: Record) -> Iterator[Finding]:
    """Every flexible learner fits its own rows better. It matters when most of its gain stays there."""
    best, baseline = found["families"][0], found["baseline"]["cv_score"]
    trained = best["training_curve"]["scores"]
    if not trained or None in (trained[-1], best["score"], baseline):
        return
    gap = _lead(found, trained[-1], best["score"])
    if gap > max(_lead(found, best["score"], baseline), _LEAST_GAP * abs(baseline or 1)):
        yield Finding(
            "training_gap", "note",
            f"{best['best_trial']} has a wide gap between training and validation: it scores "
            f"{number(trained[-1])} on its own rows, and {number(best['score'])} on others.",
            "The reported scores allow for this. More rows or a simpler model may help.",
        )  # fmt: skip


def _intervals(found: Record) -> Iterator[Finding]:
    if not found["regression"]:
        return
    coverage, wanted = found["regression"]["coverage"], found["model"]["interval"]
    if wanted - coverage > max(0.02, 3 * (wanted * (1 - wanted) / found["judged_rows"]) ** 0.5):
        yield Finding(
            "coverage", "warning", f"The intervals hold {coverage:.0%} of the targets, not {wanted:.0%}.",
            "These rows are harder than the training rows. Raise model.interval, or train on newer rows.",
        )  # fmt: skip


def _search_problems(search: Search) -> Iterator[Finding]:
    name = search.family
    if search.left_out:
        advice = "Remove it from families to drop this note."
        yield Finding("left_out", "note", f"{name} is left out: {search.left_out}.", advice)
    if search.timed_out:
        message = f"{name} stopped at search.max_seconds, so this run is not reproducible."
        yield Finding("timed_out", "warning", message, "Lower search.effort instead.")
    if failed := [trial for trial in search.trials if trial.status == "failed"]:
        cause = (failed[0].error or "").strip().rpartition("\n")[2][:200].rstrip(".")
        message = f"{counted(len(failed), 'trial')} of {name} failed: {cause}."
        yield Finding("failed_trials", "warning", message, f"Check families.{name}.space.")
    if search.complete and search.best.hit_round_limit:
        yield Finding(
            "round_limit", "note",
            f"Early stopping never fired for {search.best.name}: it was still improving at its last round.",
            f"Raise search.effort, or rounds or learning_rate in families.{name}.space.",
        )  # fmt: skip


def _edges(search: Search, space: Record) -> Iterator[Finding]:
    edges = []
    for key, dimension in parse_space(space).items():
        value = search.best.settings.get(key, math.nan)
        if not isinstance(dimension, Range) or value not in dimension:
            continue
        # A share cannot pass 1, nor a count fall below it.
        can_fall = dimension.low > (1 if dimension.is_whole else 0)
        position = dimension.position(value)
        if (position <= _EDGE and can_fall) or (position >= 1 - _EDGE and dimension.high != 1):
            edges.append(f"{key} is {amount(value)}, in {amount(dimension.low)} to {amount(dimension.high)}")
    if edges and len(search.trials) > 1:
        message = f"The best trial of {search.family} lies at the edge of its range: {'; '.join(edges)}."
        yield Finding("range_edge", "note", message, f"Try a wider range in families.{search.family}.space.")


def _remarks(found: Record, params: Params) -> Iterator[Finding]:
    if params.model.refit == "all" and found["judged_on"] == "test":
        yield Finding(
            "refit", "note", "The scores describe the model before it was refitted on the test rows too.",
            "models/final holds the refitted one, for which no rows are left to score.",
        )  # fmt: skip
    if held := tuple(name for name, column in params.data.columns.items() if column.monotone):
        yield Finding(
            "monotone", "note", f"The prediction is monotone in {', '.join(map(repr, held))}.",
            "Derived features that could break this are left out.", held,
        )  # fmt: skip


def _lead(found: Record, first: float, second: float) -> float:
    """By how much the first score is the better."""
    return first - second if found["higher_is_better"] else second - first
