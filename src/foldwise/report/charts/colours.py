"""The report's colours. A class has one, in every chart and table."""

from dataclasses import dataclass

from foldwise.evaluation.results import Evaluation
from foldwise.inspection.results import Inspection
from foldwise.report.names import told_apart

BLUE, ORANGE, GREEN = "#2457c5", "#d9730d", "#0f8a6c"
INK, GREY, PALE = "#131c2e", "#8a94a6", "#b7c9f0"
_FOR_CLASSES = (BLUE, ORANGE, GREEN, "#9150b8", "#c9305a", "#21a5c9", "#8a6a2f", "#8fa31c")


@dataclass(frozen=True)
class ClassStyles:
    """By the index of a class. Regression has one output, which is styled like a positive class."""

    colours: dict[int, str]  # only so many can be told apart
    labels: list[str]  # short enough for a legend

    def colour(self, index: int) -> str:
        return self.colours.get(index, GREY)


def class_styles(evaluation: Evaluation, inspection: Inspection) -> ClassStyles:
    labels = told_apart(evaluation.classes, 16)
    if evaluation.task != "multiclass":
        return ClassStyles({evaluation.positive or 0: BLUE}, labels)
    coloured = list(range(len(labels)))
    if len(labels) > len(_FOR_CLASSES):
        effects = [*inspection.dependence, *(inspection.glass_box.shapes if inspection.glass_box else [])]
        coloured = sorted({line.output for effect in effects for line in effect.lines})
    return ClassStyles(dict(zip(coloured, _FOR_CLASSES, strict=False)), labels)
