"""Draw the charts, and write the page."""

from foldwise.core.files import read_json, write_text
from foldwise.project import paths
from foldwise.report.page import make_report
from foldwise.report.provenance import describe_run
from foldwise.stages.stamps import stage_params


def run() -> None:
    params, _ = stage_params()
    page, charts = make_report(
        read_json(paths.EVALUATION),
        read_json(paths.EXPLANATION),
        read_json(paths.CHECKS),
        describe_run(params),
    )
    for stale in paths.CHARTS.glob("*.svg"):
        stale.unlink()
    for name, svg in charts.items():
        write_text(paths.CHARTS / f"{name}.svg", svg)
    write_text(paths.REPORT, page)
