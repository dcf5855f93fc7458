"""A chart that has not changed is not drawn again."""

import shutil

from foldwise.report.charts.canvas import Canvas
from tests.projects import Project, make_frame


def test_an_edit_draws_only_its_charts_and_gives_the_bytes_of_a_fresh_report(tmp_path, monkeypatch):
    project = Project.bare(tmp_path, make_frame()).run("report")
    before, drawn, draw = project.contents("reports"), [], Canvas._draw
    monkeypatch.setattr(Canvas, "_draw", lambda *arguments: drawn.append(1) or draw(*arguments))
    edited = project.set({"model.threshold": 0.3}).run("report").contents("reports")
    changed = [name for name in edited if name.endswith(".svg") and edited[name] != before[name]]
    assert 0 < len(changed) <= len(drawn) <= 3

    shutil.rmtree(tmp_path / ".foldwise")
    assert project.run("report", "train").contents("reports") == edited
