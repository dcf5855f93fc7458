"""Step 8: draw the charts, and write the page and the model card."""

from dataclasses import dataclass

from foldwise.core.findings import Finding
from foldwise.core.params import Params
from foldwise.evaluation.plain import plain
from foldwise.evaluation.results import Evaluation
from foldwise.inspection.results import Inspection
from foldwise.report.page import make_report
from foldwise.report.provenance import Provenance, describe_run
from foldwise.report.summary import summarise


@dataclass(frozen=True)
class Report:
    page: str  # HTML that holds its own style and charts
    charts: dict[str, str]  # each chart's SVG, by its name
    model_card: str  # Markdown


def report(
    evaluation: Evaluation,
    inspection: Inspection,
    findings: list[Finding],
    params: Params,
    provenance: Provenance,
) -> Report:
    """`findings` are those of the data checks."""
    run = describe_run(params, provenance)
    page, charts = make_report(vars(evaluation), vars(inspection), plain(findings), run)
    return Report(page, charts, f"```\n{summarise(evaluation, findings)}\n```\n")
