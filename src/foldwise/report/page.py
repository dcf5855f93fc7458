"""The report as one HTML file, which holds its own style, charts and script, and the model card."""

import base64
import hashlib
import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from foldwise.core import wording
from foldwise.core.findings import Finding
from foldwise.core.params import Params
from foldwise.core.privacy import FEWEST_ROWS
from foldwise.evaluation.results import RATES, Evaluation
from foldwise.inspection.results import Inspection
from foldwise.report import names, provenance, summary, tables, verdict
from foldwise.report.charts.backtest import draw_backtest
from foldwise.report.charts.canvas import open_canvas
from foldwise.report.charts.colours import class_styles
from foldwise.report.charts.columns import draw_columns, effect_chart
from foldwise.report.charts.scores import draw_scores
from foldwise.report.charts.searches import draw_searches

_TEMPLATES = Path(__file__).with_name("templates")
# An underscore inside a word means nothing to Markdown.
_MARKDOWN = re.compile(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])|(?<=\w):(?=//)|(?<=www)\.")


@dataclass(frozen=True)
class Run:
    """All that the page and the card are made from. Templates see these fields, and the evaluation's."""

    found: Evaluation
    inspection: Inspection
    checks: list[Finding]
    params: Params
    origin: provenance.Provenance


def make_page(run: Run, drawn: dict[str, str]) -> tuple[str, dict[str, str]]:
    """The page, and each chart's SVG by its name."""
    styles = class_styles(run.found, run.inspection)
    with open_canvas(drawn) as canvas:
        draw_scores(canvas, run.found, styles)
        draw_backtest(canvas, run.found)
        draw_columns(canvas, run.found, run.inspection, styles)
        panels = draw_searches(canvas, run.found)
    # The page's policy lets this one script run, and no other.
    script = (_TEMPLATES / "page.js").read_text(encoding="utf-8")
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    template = _environment(run, autoescape=True).get_template("page.html")
    page = template.render(
        charts=canvas.charts, panels=panels, styles=styles, script=script, script_hash=script_hash
    )
    return page, canvas.charts


def make_model_card(run: Run) -> str:
    return _environment(run, finalize=_as_markdown_text).get_template("model_card.md").render()


def _environment(run: Run, **options: Any) -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        optimized=False,  # each template runs once
        **options,
    )
    modules = {
        "names": names,
        "provenance": provenance,
        "summary": summary,
        "tables": tables,
        "verdict": verdict,
    }
    environment.globals |= vars(run.found) | vars(run) | modules
    environment.globals |= {
        "title": run.found.titles[run.found.metric],
        "judged": "test rows" if run.found.judged_on == "test" else "out-of-fold rows",
        "effect_chart": effect_chart,
        "rate_titles": RATES
        | {"loss": run.found.titles[run.found.weakest.metric]}
        | ({"bias": "Bias"} if run.found.regression else {}),
        "fewest_rows": FEWEST_ROWS,
    }
    environment.filters |= {
        "number": wording.number,
        "amount": wording.amount,
        "counted": wording.counted,
        "joined": wording.joined,
        "score": summary.written,
        "interval": summary.interval,
        "in_sentence": summary.in_sentence,
        "count": "{:,.0f}".format,
        "percent": lambda share, decimals=0: "n/a" if math.isnan(share) else f"{share:z.{decimals}%}",
        "breakable": _breakable,
    }
    return environment


def _breakable(name: object) -> Markup:
    """A name that a narrow screen may break between its words, as in snake_case or CamelCase."""
    return Markup("<wbr>").join(
        re.split(r"(?<=[_/])(?=\w)|(?<=[a-z][a-z])(?=[A-Z])|(?<=\.)(?=[a-zA-Z])", str(name))
    )


def _as_markdown_text(value: object) -> str:
    """Whatever goes into the card stays text, unless a template marks it safe."""
    if isinstance(value, Markup):
        return value
    text = _MARKDOWN.sub(r"\\\g<0>", names.printable(value))
    return text.replace("&", "&amp;").replace("<", "&lt;")
