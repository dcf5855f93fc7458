"""What the stages found, read back from reports/. It imports no heavy library."""

from foldwise.core.files import read_json
from foldwise.core.findings import Finding
from foldwise.evaluation.plain import restore
from foldwise.evaluation.results import Evaluation
from foldwise.inspection.results import Inspection
from foldwise.project import paths


def load_evaluation() -> Evaluation:
    return restore(Evaluation, read_json(paths.EVALUATION))


def load_inspection() -> Inspection:
    return restore(Inspection, read_json(paths.EXPLANATION))


def load_findings() -> list[Finding]:
    """What the data checks found."""
    return restore(list[Finding], read_json(paths.CHECKS))
