"""Runs the steps of docs/lifecycle.md as they are written there."""

import re
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from tests.commands.running import foldwise
from tests.projects import SMALL, Project
from tests.tracking.stores import Store

ROOT = Path(__file__).parents[2]
BLOCKS = re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs/lifecycle.md").read_text(), re.DOTALL)


def follow(folder):
    """Yields the project after each command."""
    project, env = Project(folder), {"FLIGHTS": str(ROOT / "examples/data/flights")}
    for language, text in BLOCKS:
        if language != "sh":
            swap(project, text)
            continue
        for line in text.splitlines():
            command, _, comment = line.partition("  # ")
            if command.startswith("cd "):
                project = Project(folder / command[3:]).set(SMALL)
            elif command.startswith("foldwise "):
                assert foldwise(project, command.removeprefix("foldwise ")) == (comment == "exits with 1"), (
                    line
                )
            elif command == "dvc repro" and (project.folder / "dvc.lock").exists():
                project.command("dvc", "repro", "prepare")
                project.run("track")  # in this process, to save the stages' imports
            else:
                project.command("sh", "-c", command, env=env)
            yield command, project


def swap(project, text):
    name = re.match(r"# ([\w.]+)", text)[1]
    file = project.folder / name
    if name == "params.yaml":
        sections = YAML(typ="safe").load(text)
        project.set(
            {f"{section}.{key}": value for section in sections for key, value in sections[section].items()}
        )
    elif name == "dvc.yaml":
        file.write_text(file.read_text().replace("\nstages:\n", f"\nstages:\n{text}"))
    else:
        file.write_text(text)


@pytest.mark.slow
def test_three_months(tmp_path):
    aliases, models = [], []
    for command, project in follow(tmp_path):
        if command == "dvc repro":
            models.append(project.model)
        if command.startswith(("dvc repro", "foldwise promote")):
            now = Store.of(project).aliases()
            aliases.append((now["current"], now.get("champion")))
    assert aliases == [(1, None), (1, 1), (2, 1), (2, 2), (3, 2), (3, 2), (3, 3), (3, 2)]

    january, february, march = models
    assert {column.name for column in march.schema.features} == {
        "dep_delay",
        "carrier",
        "dest",
        "distance",
        "hour",
    }
    assert [(m.family, m.weight) for m in february.members] == [(m.family, m.weight) for m in january.members]
    assert len(january.seen) < 862 < len(february.seen) < 862 + 804 and len(march.seen) == 862 + 804 + 965
    assert "2013-03" in (project.folder / "reports/index.html").read_text(encoding="utf-8")
    report = project.json("new/february.json")
    assert report["model"]["version"] == 1 and report["metrics"]["roc_auc"] > 0.75
