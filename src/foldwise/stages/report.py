"""Draw the charts, and write the page and the model card."""

from foldwise.core import archive
from foldwise.core.files import kept_json, read_json, write_text
from foldwise.project import paths
from foldwise.project.git import git_state
from foldwise.project.results import load_evaluation, load_findings, load_inspection
from foldwise.report.provenance import Provenance
from foldwise.stages.stamps import stage_params
from foldwise.workflow.report import report


def run() -> None:
    params, _ = stage_params()
    model, training_rows = map(archive.saved_digest, (paths.FINAL, paths.TRAINING_SET))
    provenance = Provenance(model, training_rows, git_state(), is_project=True)
    with kept_json(paths.state() / "charts.json", read_json(paths.stamp("report"))["code"]) as drawn:
        made = report(load_evaluation(), load_inspection(), load_findings(), params, provenance, drawn)
    for stale in paths.CHARTS.glob("*.svg"):
        stale.unlink()
    for name, svg in made.charts.items():
        write_text(paths.CHARTS / f"{name}.svg", svg)
    write_text(paths.MODEL_CARD, made.model_card)
    write_text(paths.REPORT, made.page)
