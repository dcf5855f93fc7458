"""The report: one HTML file that holds its own style and charts, and no script."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from foldwise.core import wording
from foldwise.report import summary, tables, verdict
from foldwise.report.canvas import open_canvas
from foldwise.report.column_charts import draw_columns
from foldwise.report.score_charts import draw_scores
from foldwise.report.search_charts import draw_searches
from foldwise.report.summary import Record


def make_report(
    found: Record, explanation: Record, checks: list[Record], provenance: Record
) -> tuple[str, dict[str, str]]:
    """The page, and each chart's SVG by its name."""
    with open_canvas() as canvas:
        draw_scores(canvas, found)
        draw_columns(canvas, found, explanation)
        panels = draw_searches(canvas, found)
    page = _environment().get_template("page.html")
    context = {"explanation": explanation, "checks": checks, "provenance": provenance, "panels": panels}
    return page.render(found, found=found, charts=canvas.charts, **context), canvas.charts


def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # each template runs once
    )
    environment.globals |= {"summary": summary, "tables": tables, "verdict": verdict}
    environment.filters |= {
        "number": wording.number,
        "counted": wording.counted,
        "joined": wording.joined,
        "score": summary.written,
        "interval": summary.interval,
        "in_sentence": summary.in_sentence,
        "count": "{:,}".format,
        "percent": lambda share, decimals=0: "n/a" if share is None else f"{share:z.{decimals}%}",
    }
    return environment
