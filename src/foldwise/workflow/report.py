"""Step 8: draw the charts, and write the page and the model card."""

from dataclasses import dataclass

from foldwise.core.findings import Finding
from foldwise.core.params import Params
from foldwise.evaluation.results import Evaluation
from foldwise.inspection.results import Inspection
from foldwise.report.page import Run, make_model_card, make_page
from foldwise.report.provenance import Provenance


@dataclass(frozen=True)
class Report:
    page: str  # HTML that needs no other file
    charts: dict[str, str]  # each chart's SVG, by its name
    model_card: str  # Markdown


def report(
    evaluation: Evaluation,
    inspection: Inspection,
    findings: list[Finding],
    params: Params,
    provenance: Provenance,
    drawn: dict[str, str] | None = None,
) -> Report:
    """`findings` are those of the data checks. `drawn` keeps charts from one report to the next."""
    run = Run(evaluation, inspection, findings, params, provenance)
    return Report(*make_page(run, {} if drawn is None else drawn), make_model_card(run))
