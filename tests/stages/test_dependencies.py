"""dvc.yaml must name all that a stage reads, or DVC would leave a stale result in place."""

import shutil
from importlib.resources import files

import pytest
from ruamel.yaml import YAML

from foldwise.cli import STAGES
from tests.projects import Project, make_frame

PIPELINE = YAML(typ="safe").load((files("foldwise") / "template/dvc.yaml").read_text())["stages"]


def paths_in(stage, *keys):
    block = PIPELINE[stage].get("do", PIPELINE[stage])
    entries = [entry for key in keys for entry in block.get(key, [])]
    written = [entry if isinstance(entry, str) else next(iter(entry)) for entry in entries]
    return [path.replace("${data.path}", "table.csv").replace("${key}", "booster") for path in written]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    changes = {"families": {"booster": {"trials": 2, "space": {"rounds": 20}}}, "model.refit": "all"}
    return Project.bare(tmp_path_factory.mktemp("whole"), make_frame(rows=200), changes).run("report")


def test_the_command_knows_the_stages_in_their_order():
    assert tuple(PIPELINE) == STAGES


@pytest.mark.parametrize("stage", STAGES[1:-1])
def test_a_stage_gives_the_same_bytes_from_its_declared_inputs_alone(finished, tmp_path, stage):
    for path in ["params.yaml", *paths_in(stage, "deps")]:
        source = finished.folder / path
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if source.is_dir() else shutil.copy)(source, tmp_path / path)
    alone = Project(tmp_path)
    given = alone.contents(".")
    made = {name: data for name, data in alone.run(stage, stage).contents(".").items() if name not in given}
    outs = tuple(paths_in(stage, "outs", "metrics"))
    expected = {name: data for name, data in finished.contents(".").items() if name.startswith(outs)}
    assert [name for name in expected if made.get(name) != expected[name]] == []
    assert [name for name in made if name not in expected and not name.startswith(".foldwise")] == []
