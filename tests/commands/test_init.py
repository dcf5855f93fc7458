import subprocess
import sys
import zipfile
from contextlib import chdir
from importlib.resources import files
from pathlib import Path

import pytest

from foldwise import cli
from foldwise.project.params_file import read_params
from tests.projects import Project, make_frame

ROOT = Path(__file__).parents[2]
FRAME = make_frame(rows=60)


@pytest.fixture
def init(tmp_path, monkeypatch):
    """Runs `foldwise init new`, as someone who has never set up git."""
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.chdir(tmp_path)
    FRAME.to_csv("table.csv", index=False)

    def init(*words, folder="new", data="table.csv", target="y", status=0):
        assert cli.run(["init", folder, f"--data={data}", f"--target={target}", *words]) == status
        return Project(tmp_path / folder)

    return init


def in_git(project):
    return project.command("git", "ls-files", "-z").stdout.split("\0")


def assert_ready(project):
    """DVC can follow the pipeline to the data, which it holds and git does not."""
    from dvc.repo import Repo

    path = read_params(project.folder / "params.yaml").data.path
    assert project.command("git", "status", "--porcelain").stdout == ""
    assert f"{path}.dvc" in in_git(project) and not [n for n in in_git(project) if n.endswith(".csv")]
    with chdir(project.folder), Repo() as repo:
        assert repo.status([f"{path}.dvc"]) == {}
        assert all(Path(dep.fs_path).exists() for dep in repo.stage.get_target("ingest").deps[1:])
        assert repo.config["core"]["analytics"] is False
    assert len(project.run("split").training_set.rows) == 48


def test_a_new_project_is_committed_and_ready(init, capsys):
    assert_ready(init())
    assert "cd new\n  dvc repro" in capsys.readouterr().out


@pytest.mark.parametrize(
    "name", ["it's my größe (1).csv", "-a;b & $c.csv", "[x]*.csv", "#1: !a@b.csv", "${x}.csv", "a\\b.csv"]
)
def test_odd_file_names_work(init, name):
    Path("table.csv").rename(name)
    assert_ready(init(data=name))


def test_a_folder_of_parts_works(init):
    Path("parts").mkdir()
    for number in range(2):
        FRAME[number::2].to_csv(f"parts/part-{number}.csv", index=False)
    assert_ready(init(data="parts/"))


@pytest.mark.parametrize("target", ["2024", "null", "yes", "a: b # c", "1e3", "${x}"])
def test_any_name_can_be_the_target(init, target):
    FRAME.rename(columns={"y": target}).to_csv("table.csv", index=False)
    project = init(target=target)
    assert read_params(project.folder / "params.yaml").data.target == target
    assert_ready(project)


def test_set_replaces_or_adds_and_keeps_the_comments(init):
    FRAME.rename(columns={"a": "sepal.length"}).to_csv("table.csv", index=False)
    project = init(
        *("--set", "split.folds=3", "families={linear: {}, booster: null}"),
        *("--set", "families.booster.space.max_leaves=[4, 8]", "data.columns.sepal.length.max=9"),
    )
    params = read_params(project.folder / "params.yaml")
    assert (params.split.folds, list(params.families)) == (3, ["linear", "booster"])
    assert params.families["booster"].space == {"max_leaves": [4, 8]}
    assert float(params.data.columns["sepal.length"].max) == 9
    assert "# cross-validation folds" in (project.folder / "params.yaml").read_text()


def test_a_test_file_is_copied_in_too(init):
    Path("later").mkdir()
    make_frame(rows=20, seed=1).to_csv("later/table.csv", index=False)
    project = init("--set", "data.test_path=later/table.csv")
    copy = read_params(project.folder / "params.yaml").data.test_path
    assert (project.folder / copy).read_bytes() == Path("later/table.csv").read_bytes()
    assert f"{copy}.dvc" in in_git(project)


def test_an_existing_repository_keeps_its_files_and_its_author(init):
    Path("gitconfig").write_text("[user]\nname = Owner\nemail = owner@example.com\n")
    Path("new").mkdir()
    Path("new/.gitignore").write_text("secret")
    Path("new/notes.txt").write_text("mine")
    subprocess.run("git init -q && git add notes.txt", shell=True, cwd="new", check=True)
    project = init()
    assert (project.folder / ".gitignore").read_text().startswith("secret\n")
    assert project.command("git", "status", "--porcelain").stdout == "A  notes.txt\n"
    assert project.command("git", "log", "--format=%an").stdout == "Owner\n"


def test_the_folder_that_holds_the_table_can_be_the_project(init):
    project = init(folder=".")
    assert "data/raw/table.csv.dvc" in in_git(project) and "table.csv" not in in_git(project)


def test_data_that_git_already_tracks_is_refused_with_the_fix(init, capsys):
    Path("new/data/raw").mkdir(parents=True)
    Path("table.csv").rename("new/data/raw/table.csv")
    subprocess.run("git init -q && git add .", shell=True, cwd="new", check=True)
    init(data="new/data/raw/table.csv", status=1)
    assert "git rm -r --cached 'data/raw/table.csv'" in capsys.readouterr().err
    subprocess.run("git rm -qr --cached data/raw/table.csv", shell=True, cwd="new", check=True)
    assert_ready(init(data="new/data/raw/table.csv"))


@pytest.mark.parametrize(
    ("words", "keywords", "message"),
    [
        ([], {"target": "color"}, "Did you mean 'colour'?"),
        ([], {"data": "tabel.csv"}, "does not exist"),
        ([], {"data": "."}, "inside its own data"),
        (["--set", "split.fold=3"], {}, "Did you mean 'folds'?"),
        (["--set", "split.folds"], {}, "must be KEY=VALUE"),
        (["--set", "data.ignore=[a"], {}, "not valid YAML"),
        (["--set", "split.group=shop"], {}, "no column 'shop'"),
        (["--set", "families.linear.space.alfa=1"], {}, "Did you mean 'alpha'?"),
    ],
)
def test_a_mistake_makes_nothing(init, capsys, words, keywords, message):
    assert not init(*words, **keywords, status=1).folder.exists()
    assert message in capsys.readouterr().err


def test_a_project_is_never_overwritten(init, capsys):
    before = init().contents(".")
    assert init("--set", "split.folds=3", status=1).contents(".") == before
    assert "already has a params.yaml" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["dvc.yaml", "params.yaml"])
def test_the_checkout_and_new_projects_share_one_pipeline(name):
    assert (ROOT / name).read_text() == (files("foldwise") / "template" / name).read_text()


def test_the_wheel_holds_every_file_of_the_package(tmp_path):
    build = [Path(sys.executable).with_name("uv"), "build", "--quiet", "--wheel", "--out-dir", tmp_path, ROOT]
    subprocess.run(build, check=True)
    sources = [p for p in (ROOT / "src/foldwise").rglob("*") if p.is_file() and "__pycache__" not in p.parts]
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {path.relative_to(ROOT / "src").as_posix() for path in sources} <= set(wheel.namelist())


def test_dates_are_written_in_quotes_for_dvc(init):
    project = init("--set=data.columns.a.missing=2024-01-01", "--set=data.columns.b={missing: [1900-01-01]}")
    written = (project.folder / "params.yaml").read_text()
    assert "'2024-01-01'" in written and "'1900-01-01'" in written
    assert_ready(project)


def test_a_remote_path_leads_to_dvc(init, capsys):
    init(data="s3://bucket/table.csv", status=1)
    assert "dvc import-url --force s3://bucket/table.csv data/raw/table.csv" in capsys.readouterr().err
