"""How good the model is, in plain words."""

from foldwise.core.wording import counted, number
from foldwise.report.summary import Record, in_sentence


def headline(found: Record) -> tuple[bool, str]:
    """Whether the model clearly beats the baseline, and a sentence that says so."""
    baseline, metric = found["baseline"], found["metric"]
    gain, rival = baseline["gain"], f"predicting the {baseline['name']}"
    if (gain["high"] or 0) < 0:
        return False, f"The model does worse than {rival}."
    if not (gain["low"] or 0) > 0:
        return False, f"The model is not clearly better than {rival}."
    if found["higher_is_better"]:
        return True, f"The model clearly beats {rival}."
    share = gain["value"] / baseline["scores"][metric]
    lower = "over 99%" if share > 0.99 else f"{share:.0%}" if share >= 0.01 else "under 1%"
    return (
        True,
        f"The model clearly beats {rival}: its {in_sentence(found['titles'][metric])} is {lower} lower.",
    )


def meaning(found: Record) -> str:
    """What the scores come to, for a reader who knows no metric."""
    values = {name: estimate["value"] for name, estimate in found["estimates"].items()}
    constant = found["baseline"]["scores"]
    kind = "test row" if found["judged_on"] == "test" else "out-of-fold row"
    opening = f"On {counted(found['judged_rows'], kind)} that it never saw, it"
    if found["task"] == "regression":
        error, rival = number(values["mae"], 3), number(constant["mae"], 3)
        return (
            f"{opening} is off by {error} on average, against {rival} for the {found['baseline']['name']}. "
            f"Its {found['model']['interval']:.0%} intervals hold {found['regression']['coverage']:.0%} "
            "of the actual values."
        )
    threshold = found["model"]["threshold"]
    at = f" at its threshold of {number(threshold, 2)}" if threshold not in (None, 0.5) else ""
    right = (
        f"{opening} gets {values['accuracy']:.1%} right{at}, against {constant['accuracy']:.1%} for always "
        "giving the commonest answer."
    )
    if found["task"] == "multiclass" or "roc_auc" not in values:
        return right
    yes, no = found["classes"][found["positive"]], found["classes"][1 - found["positive"]]
    pair = f"Given one “{yes}” and one “{no}” row"
    return f"{right} {pair}, it tells which is which {values['roc_auc']:.1%} of the time."
