"""What needs attention, in plain words."""

import math
from collections.abc import Iterator

from foldwise.core.findings import Finding
from foldwise.core.metrics import METRICS
from foldwise.core.params import Params
from foldwise.core.privacy import FEWEST_ROWS
from foldwise.core.wording import amount, counted, joined, number
from foldwise.evaluation.plain import Record
from foldwise.evaluation.results import RATES, STANDINGS, Evaluation, Fairness
from foldwise.tuning.space import Range, parse_space
from foldwise.tuning.trial import Search

_EDGE = 0.03  # of a range's length
_LEAST_GAP = 0.1  # of the baseline's score
_STRONG_PROXY = 0.5


def diagnose(found: Evaluation, searches: list[Search], params: Params) -> list[Finding]:
    """Warnings come first."""
    findings = [*_against_baselines(found), *_intervals(found)]
    if found.metric in METRICS:  # the user's own may be a sum, which differs with the number of rows
        findings += [*_against_validation(found), *_gap(found)]
    findings += [finding for fairness in found.fairness for finding in _between_groups(fairness)]
    for search in searches:
        findings += _search_problems(search)
        # The default ranges are a place to look for gains only if a draw from them leads.
        is_leading = search.family == found.families[0].family
        if search.complete:
            is_draw = search.best.number >= search.starts
            written = params.families[search.family].space
            findings += _edges(search, search.space if is_leading and is_draw else written)
    findings += _remarks(found, params)
    return sorted(findings, key=lambda finding: finding.severity != "warning")


def _against_baselines(found: Evaluation) -> Iterator[Finding]:
    if found.baseline.standing != "better":
        yield Finding(
            "baseline", "warning",
            f"The model {STANDINGS[found.baseline.standing]} always predicting the {found.baseline.name}.",
            "It needs more rows, or columns that say more about the target.",
        )  # fmt: skip
    column = found.column
    if column and (compared := column.scores.get(column.metric)) and compared.standing != "better":
        yield Finding(
            "baseline_column", "warning",
            f"The model {STANDINGS[compared.standing]} the column {column.name!r}.",
            "Keep what you have, or find out what that score knows that the features do not.",
            (column.name,),
        )  # fmt: skip


def _between_groups(fairness: Fairness) -> Iterator[Finding]:
    name = fairness.column
    if rates := [RATES[gap.rate].lower() for gap in fairness.gaps if gap.clear]:
        yield Finding(
            "group_gap", "warning", f"The groups of {name!r} clearly differ in {joined(rates)}.",
            "Review the rates of each group before the model decides about people.", (name,),
        )  # fmt: skip
    if strong := tuple(proxy.column for proxy in fairness.proxies if proxy.association >= _STRONG_PROXY):
        yield Finding(
            "proxy", "warning", f"The model can tell much about {name!r} from {joined(map(repr, strong))}.",
            "Unless it is fair to decide by that, add it to data.ignore.", strong,
        )  # fmt: skip


def _against_validation(found: Evaluation) -> Iterator[Finding]:
    metric = found.metric
    test, cv = found.estimates.get(metric), found.cv.get(metric, math.nan)
    if found.judged_on != "test" or not test:
        return
    # Cross-validation has noise of its own, so it must lie well outside the test rows' interval.
    bound = test.high if found.higher_is_better else test.low
    if _lead(found, cv, bound) > _lead(found, bound, test.value) / 2:
        yield Finding(
            "test_gap", "warning",
            f"The test rows score {number(test.value)}, clearly worse than the {number(cv)} of "
            "cross-validation.",
            "They differ from the training rows. Trust the test score, and look for a shift over time.",
        )  # fmt: skip


def _gap(found: Evaluation) -> Iterator[Finding]:
    """Every flexible learner fits its own rows better. It matters when most of its gain stays there."""
    best, baseline = found.families[0], found.baseline.cv_score
    trained = best.training_curve.scores
    if not trained:
        return
    gap = _lead(found, trained[-1], best.score)
    if gap > max(_lead(found, best.score, baseline), _LEAST_GAP * abs(baseline or 1)):
        yield Finding(
            "training_gap", "note",
            f"{best.best_trial} has a wide gap between training and validation: it scores "
            f"{number(trained[-1])} on its own rows, and {number(best.score)} on others.",
            "The reported scores allow for this. More rows or a simpler model may help.",
        )  # fmt: skip


def _intervals(found: Evaluation) -> Iterator[Finding]:
    if not (found.regression and found.model.interval):
        return
    coverage, wanted = found.regression.coverage, found.model.interval
    if wanted - coverage > max(0.02, 3 * (wanted * (1 - wanted) / found.judged_rows) ** 0.5):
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
        cause = (failed[0].error or "").partition(":")[0]  # the message can quote a row
        message = f"{counted(len(failed), 'trial')} of {name} failed with {cause}."
        advice = f"The leaderboard's error column has the message. Check families.{name}.space."
        yield Finding("failed_trials", "warning", message, advice)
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


def _remarks(found: Evaluation, params: Params) -> Iterator[Finding]:
    if found.data.test_rows and found.judged_on != "test":
        yield Finding(
            "few_test_rows", "note",
            f"There are under {FEWEST_ROWS} test rows to score, so the scores are of out-of-fold rows.",
            "Raise split.test_size, or set it to 0 to train on every row.",
        )  # fmt: skip
    if params.model.refit == "all" and found.judged_on == "test":
        yield Finding(
            "refit", "note", "The scores describe the model before it was refitted on the test rows too.",
            "models/final holds the refitted one, for which no rows are left to score.",
        )  # fmt: skip
    if held := tuple(name for name, column in params.data.columns.items() if column.monotone):
        yield Finding(
            "monotone", "note", f"The prediction is monotone in {', '.join(map(repr, held))}.",
            "Derived features that could break this are left out.", held,
        )  # fmt: skip


def _lead(found: Evaluation, first: float, second: float) -> float:
    """By how much the first score is the better."""
    return first - second if found.higher_is_better else second - first
