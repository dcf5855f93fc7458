"""What the numbers come to, in plain words. The page and the model card both say these things."""

from typing import NamedTuple

from foldwise.core.wording import counted, joined, number
from foldwise.evaluation.results import GLASS_BOX, STANDINGS, Evaluation
from foldwise.report.provenance import Provenance
from foldwise.report.summary import in_sentence

_TOP = 0.1  # the share of the rows for which the first screen says what calling them would catch


class Step(NamedTuple):
    action: str
    section: str | None  # of the page, to link to
    reason: str


def headline(found: Evaluation) -> str:
    baseline = found.baseline
    sentence = f"The model {STANDINGS[baseline.standing]} predicting the {baseline.name}"
    if baseline.standing != "better" or found.higher_is_better or not baseline.scores[found.metric] > 0:
        return f"{sentence}."
    share = baseline.gain.value / baseline.scores[found.metric]
    lower = "over 99%" if share > 0.99 else f"{share:.0%}" if share >= 0.01 else "under 1%"
    return f"{sentence}: its {in_sentence(found.titles[found.metric])} is {lower} lower."


def meaning(found: Evaluation) -> str:
    """What the scores come to, for a reader who knows no metric."""
    values = {name: estimate.value for name, estimate in found.estimates.items()}
    constant = found.baseline.scores
    kind = "test row" if found.judged_on == "test" else "out-of-fold row"
    opening = f"On {counted(found.judged_rows, kind)} that it never saw, it"
    if found.regression:
        error, rival = number(values["mae"], 3), number(constant["mae"], 3)
        return (
            f"{opening} is off by {error} on average, against {rival} for the {found.baseline.name}. "
            f"Its {found.model.interval:.0%} intervals hold {found.regression.coverage:.0%} "
            "of the actual values."
        )
    threshold = found.model.threshold
    at = f" at its threshold of {number(threshold, 2)}" if threshold not in (None, 0.5) else ""
    right = (
        f"{opening} gets {values['accuracy']:.1%} right{at}, against {constant['accuracy']:.1%} for always "
        "giving the commonest answer."
    )
    if found.positive is None or "roc_auc" not in values:
        return right
    yes, no = found.classes[found.positive], found.classes[1 - found.positive]
    pair = f"Given one “{yes}” and one “{no}” row"
    return f"{right} {pair}, it tells which is which {values['roc_auc']:.1%} of the time."


def next_steps(found: Evaluation, provenance: Provenance) -> list[Step]:
    steps, is_useful = [], found.baseline.standing == "better"
    if is_useful and found.classification and (rows := found.classification.thresholds):
        top = min(rows, key=lambda row: abs(row.called / rows[-1].called - _TOP))
        share, label = top.called / rows[-1].called, found.classes[found.positive or 0]
        reason = f"The likeliest {share:.0%} of the rows hold {top.recall:.0%} of all “{label}”."
        steps.append(Step("Choose whom to call.", "decide", reason))
    if found.weakest.rows:
        worst = found.weakest.rows[0]
        reason = f"That is where {worst.column} is {worst.value} ({worst.share:.0%} of rows)."
        steps.append(Step("See where it is weakest.", "segments", reason))
    if count := found.likely_label_errors:
        reason = f"In {provenance.place_of('worst_rows')}, {count:,} may be mislabelled."
        steps.append(Step("Read the worst rows.", None, reason))
    if is_useful:
        how = "foldwise predict FILE --out FILE" if provenance.is_project else "result.model.predict(frame)"
        steps.append(Step("Score new rows", None, f"with {how}."))
    else:
        steps.append(Step("Add rows or columns.", None, "This model is not yet one to decide by."))
    return steps


def split_in_words(found: Evaluation) -> str:
    data = found.data
    sentences = [
        f"Of {counted(data.rows, 'row')}, {data.training_rows:,} are for training, in {data.folds} folds, "
        f"and {data.test_rows:,} for the test.",
        f"The folds hold a sample of {data.sample_rows:,} of the training rows." if data.sample_rows else "",
        data.time and f"They are split in the order of “{data.time}”, so scores are of later rows.",
        data.group and f"Each value of “{data.group}” stays on one side, so scores are of new ones.",
    ]
    return " ".join(filter(None, sentences))


def model_in_words(found: Evaluation) -> str:
    model, trials = found.model, counted(len(found.trials), "trial")
    what = f"a weighted average of {len(model.members)}" if len(model.members) > 1 else "one"
    if model.refit == "all" and found.judged_on == "test":
        how = "The scores describe it before its last refit, which added the test rows."
    elif model.refit:
        scores = (
            "The test scores describe that refit, and cross-validation"
            if found.judged_on == "test"
            else "The scores describe"
        )
        how = f"It is refitted on all training rows. {scores} its fold models."
    else:
        whole = ", and models fitted on all training rows" * model.has_whole_fits
        how = f"It averages the models of all {found.data.folds} folds{whole}."
    return f"The model is {what} of {trials}. {how}"


def families_in_words(found: Evaluation) -> str:
    """It follows from the same standings as the table's rows."""
    best, *others = found.families
    if tied := [family.family for family in others if family.is_tied]:
        return f"{joined(tied)} cannot be told from {best.family}."
    if all(family.standing == "worse" for family in others):
        return f"{best.family} is clearly the best." if others else ""
    return f"{best.family} is far ahead, though for some families a few rows make the difference."


def ensemble_in_words(found: Evaluation) -> str:
    """Why the model can score below a trial in the table, and why it is shipped all the same."""
    ensemble, sentences = found.ensemble, []
    if ensemble:
        sentences.append(
            f"Chosen without the rows that score them, the ensemble scores {number(ensemble.score)} "
            f"and the best single trial {number(ensemble.rival)}: a gain of {number(ensemble.gain.value, 2)} "
            f"(95% interval {number(ensemble.gain.low, 2)} to {number(ensemble.gain.high, 2)})."
        )
    if ensemble and ensemble.standing == "worse":
        sentences.append(
            "The ensemble is clearly the worse, because weights that suit some folds do not suit the others. "
            "Set model.ensemble to false to keep the single trial."
        )
    elif ensemble and ensemble.gain.value < 0:
        sentences.append(
            "The ensemble is behind because its weights are fitted to noisy scores. The gap is within "
            "chance, and an average tends to be the steadier on new rows."
        )
    top, own = found.trials[0], found.cv.get(found.metric)
    luckiest = top.scores.get(found.metric)
    if (
        own is not None
        and luckiest is not None
        and number(own) != number(luckiest)
        and (luckiest > own) == found.higher_is_better
    ):
        sentences.append(
            f"{top.trial} shows {number(luckiest)}, better than the {number(own)} of the model, because "
            "the best of several trials and rounds is partly lucky on the rows that chose it. The score of "
            "the model is corrected for that."
        )
    return " ".join(sentences)


def glass_box_in_words(found: Evaluation) -> str:
    """What the additive family gives up."""
    if not (compared := found.glass_box):
        return ""
    if all(member.family == GLASS_BOX for member in found.model.members):
        return "The model is itself additive. Add other families to see what that gives up."
    gain, title = compared.gain, in_sentence(found.titles[found.metric])
    scores = (
        f"Out of fold its {title} is {number(compared.score)}, and that of the model {number(compared.rival)}"
    )
    if gain.value >= 0:
        return f"{scores}, so it gives up nothing."
    doubt = ", which is within chance" * (compared.standing == "tied")
    bounds = f"{number(-gain.high, 2)} to {number(-gain.low, 2)}"
    return f"{scores}, so it gives up {number(-gain.value, 2)} (95% interval {bounds}){doubt}."
