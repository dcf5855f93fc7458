"""`foldwise compare`, on two models whose difference is planted."""

import shutil
from contextlib import chdir, redirect_stdout
from io import StringIO

import numpy as np
import pytest
from markdown_it import MarkdownIt

from foldwise.commands.comparison.changes import changed_params
from foldwise.commands.comparison.markdown import code
from foldwise.commands.comparison.sources import Candidate
from foldwise.monitoring.movement import shifted_columns
from foldwise.stages.last_run import against_last_run
from tests.commands.running import foldwise
from tests.projects import Project, make_frame
from tests.tracking.stores import Store

ODD = "<b>@ada</b> | `x` [y](z)"


def planted(rows, seed):
    """One column adds to the target, and only in the red rows."""
    frame, extra = make_frame("regression", rows, seed), np.random.default_rng(seed + 9).normal(size=rows)
    extra = np.where(frame.colour == "red", extra, 0).round(2)
    frame["rate"] = [f"{row % 90 / 10}%" for row in range(rows)]  # whose unit must survive being typed again
    return frame.assign(**{ODD: extra, "y": frame.y + 15 * extra})


def printed(action):
    with redirect_stdout(StringIO()) as text:
        action()
    return text.getvalue()


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """Two committed runs, the first of which ignores the planted column, and what each printed."""
    changes = {"families": {"linear": {"trials": 1}}, "data.ignore": [ODD]}
    project, said = Project.make(tmp_path_factory.mktemp("history"), planted(1500, 0), changes), []
    for name in ("before", "after"):
        said.append(printed(lambda: project.run("track")))
        shutil.copytree(project.folder / "models/final", project.folder / "models" / name)
        project.command("dvc", "commit", "--force")
        project.command("git", "add", "--all")
        project.command("git", "-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "-m", name)
        project.command("git", "tag", name)
        project.set({"data.ignore": []})
    return project, said


def compare(project, line):
    return printed(lambda: foldwise(project, f"compare {line}"))


def test_the_summary_says_whether_the_run_beat_the_last(history):
    project, (first, second) = history
    assert "the last" not in first and "This run is better than the last: rmse" in second
    assert "This run is better than the last" in printed(lambda: project.run("track", "track"))


def test_two_revisions(history):
    project, _ = history
    text = compare(project, "before after --out change.md")
    assert text == (project.folder / "change.md").read_text()
    assert "**B is better than A" in text and "same 300 rows" in text
    assert f"| {project.json('reports/metrics.json')['test']['rmse']:.3f} |" in text
    assert "| params | `data.ignore` |" in text and "| code | `commit` |" in text and "`params.yaml`" in text
    assert "table's" not in text
    segments, columns = text.split("#### ")[-2:]
    assert "| `colour` | `red` |" in segments and "`noise`" not in segments + columns
    page = MarkdownIt("gfm-like", {"linkify": False}).render(columns)
    assert "<td><code>&lt;b&gt;@ada&lt;/b&gt; | `x` [y](z)</code></td>\n<td>not used</td>" in page
    assert "**B is worse than A" in compare(project, "HEAD HEAD~1")


def test_runs_folders_and_versions_name_the_same_models(history):
    project, _ = history
    first, second = Store.of(project).parents()
    pairs = [
        f"{first.info.run_id} '{second.info.run_name}'",
        f"runs:/{first.info.run_id} {second.info.run_name[-6:]}",
        "models/before .",
        "models:/foldwise/1 models:/foldwise@current",
    ]
    (body,) = {compare(project, pair).partition("\n")[2] for pair in pairs}
    assert "**B is better than A" in body and "| params | `data.ignore` |" in body
    assert "**A and B are the same model.**" in compare(project, "after models/final")


def test_two_folders_outside_a_project_leave_out_the_training_rows(history, tmp_path):
    project, _ = history
    planted(1500, 0).to_csv(tmp_path / "rows.csv", index=False)
    models = project.folder / "models"
    text = compare(Project(tmp_path), f"{models}/before {models}/after --on rows.csv")
    assert "same 300 rows" in text and "leaving out 1,200" in text and "could not be compared" in text
    assert [file.name for file in tmp_path.iterdir()] == ["rows.csv"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("befor after", "Nothing here is called 'befor'"),
        ("before~1 after", "has no model that DVC can find"),
        ("before after --out params.yaml", "must end in .md"),
    ],
)
def test_mistakes_are_explained(history, capsys, line, message):
    assert foldwise(history[0], f"compare {line}") == 1
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("text", ["`", "a``b`", "<img src=x>", "**a**", "a\\", "#1 @all"])
def test_users_text_stays_text(text):
    (span,) = MarkdownIt().parseInline(code(text))[0].children
    assert (span.type, span.content) == ("code_inline", text)


def test_params_differ_by_value_and_a_missing_key_has_its_default():
    old = {"families.linear.trials": "null", "checks.fail_on": '["target_copy"]'}
    new = {"families.tree.trials": "3", "checks.fail_on": "[]", "model.keep_rows": "false"}
    assert set(changed_params(*(Candidate("", None, "", params) for params in (old, new)))) == {
        ("families", "linear", "tree"),
        ("families.tree.trials", None, "3"),
        ("checks.fail_on", '["target_copy"]', None),
    }


def test_a_column_whose_training_values_moved_is_named(history, tmp_path):
    frame = planted(1500, 1)
    later = Project.bare(
        tmp_path, frame.assign(b=frame.b + 8), {"families": {"linear": {"trials": 1}}}
    ).train()
    assert shifted_columns(later.model, history[0].model) == ["b"]


def test_without_test_rows_the_summary_falls_back_on_cross_validation(tmp_path):
    changes = {"families": {"linear": {"trials": 1}}, "split.test_size": 0}
    project = Project.bare(tmp_path, make_frame(rows=200), changes).run("persist")
    with chdir(tmp_path):
        assert against_last_run(is_current=True) is None
        before = project.json("reports/metrics.json")["cv"]["log_loss"]
        project.set({"data.ignore": ["a"]}).run("persist")
        assert against_last_run(is_current=False).endswith(f"the last one's was {before:.4f}.")
