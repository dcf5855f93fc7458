"""`foldwise init`: a git and DVC project for the user's table, in which `dvc repro` works at once."""

import logging
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import chdir
from importlib.resources import files
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.constructor import RoundTripConstructor
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from foldwise.core.errors import FoldwiseError
from foldwise.core.params import Params
from foldwise.io.database import parse_url
from foldwise.project import paths
from foldwise.project.snapshot import Snapshot
from foldwise.project.validation import parse_params
from foldwise.schema.declared import Declared
from foldwise.schema.ingest import check_names

_TEMPLATE = files("foldwise") / "template"
_RAW = Path("data/raw")
_REMOTE = re.compile(r"([A-Za-z][A-Za-z0-9+]+):/+(.*)")  # a Path keeps only one slash of s3://
_MISREAD_BY_DVC = re.compile(r"[:@\\\x00-\x1f]")  # as a stage's name, or a folder


class _KeepsDatesAsText(RoundTripConstructor):
    pass


_KeepsDatesAsText.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)


def run(
    folder: Path,
    data: Path | None,
    target: str,
    changes: list[str],
    db: str | None = None,
    query: str | None = None,
) -> None:
    if (data is None) == (db is None) or (db is None) != (query is None):
        raise FoldwiseError("Name the table with either --data FILE, or --db URL and --query SQL.")
    if data is not None:
        _check_data(folder, data)
    _check_folder(folder)
    snapshot = Snapshot(parse_url(db), query) if db and query else None
    yaml = _yaml_that_keeps_comments()
    content = yaml.load((_TEMPLATE / "params.yaml").read_text())
    content["data"].update(path=str(data or Snapshot.PATH.as_posix()), target=target)
    for change in changes:
        _apply(content, change, yaml)
    params = parse_params(content)
    _check_params(params, snapshot)

    data_block = content["data"]
    places = [(data_block, "path")] * (snapshot is None) + [(data_block, "test_path")]
    places += [(block, "path") for block in (data_block.get("related") or {}).values()]
    places = [(block, key) for block, key in places if block.get(key) and Path(block[key]).exists()]
    copies = _copy_in([Path(block[key]) for block, key in places], folder, [Snapshot.PATH] * bool(snapshot))
    _track(folder, copies, snapshot)
    for (block, key), copy in zip(places, copies, strict=True):
        block[key] = DoubleQuotedScalarString(copy.as_posix())
    yaml.dump(content, folder / paths.PARAMS)
    (folder / "dvc.yaml").write_text((_TEMPLATE / "dvc.yaml").read_text())
    with (folder / ".gitignore").open("a") as ignored:
        ignored.write("\n" * bool(ignored.tell()) + (_TEMPLATE / "gitignore").read_text())
    _commit(folder, copies + [Snapshot.PATH] * bool(snapshot))
    print(f"Made a project in {folder}. Next:\n  cd {shlex.quote(str(folder))}\n  dvc repro")


def _check_data(folder: Path, data: Path) -> None:
    if not data.exists() and (remote := _REMOTE.fullmatch(data.as_posix())):
        url = f"{remote[1]}://{remote[2]}"
        raise FoldwiseError(
            f"--data is {url}, but it must be local. Fetch it with `dvc get-url {shlex.quote(url)}` "
            "and pass the copy. To follow the source later, replace that copy in the project with "
            f"`dvc import-url --force {shlex.quote(url)} {shlex.quote((_RAW / data.name).as_posix())}`."
        )
    if not data.exists():
        raise FoldwiseError(f"--data is {str(data)!r}, which does not exist.")
    if data.is_dir() and folder.resolve().is_relative_to(data.resolve()):
        raise FoldwiseError(f"The project cannot be inside its own data, {data}. Choose another folder.")


def _check_folder(folder: Path) -> None:
    for name in ("params.yaml", "dvc.yaml", ".dvc"):
        if (folder / name).exists():
            raise FoldwiseError(f"{folder} already has a {name}. Edit that project, or choose a new folder.")


def _check_params(params: Params, snapshot: Snapshot | None) -> None:
    if snapshot:
        Declared.of(params).check_names(snapshot.column_names(), "the query's result")
    else:
        check_names(Declared.of(params))
    # An estimator of the user's own may have to wait for the project that will hold its code.
    for name in [name for name, block in params.families.items() if block.space and not block.estimator]:
        from foldwise.tuning.schedule import check_family

        check_family(name, params)


def _yaml_that_keeps_comments() -> YAML:
    yaml = YAML()
    yaml.width = 200
    # DVC fails on a date that has no quotes, so dates stay text, which is written with them.
    yaml.Constructor = _KeepsDatesAsText
    yaml.representer.add_representer(
        type(None), lambda r, _: r.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    return yaml


def _apply(content: Any, change: str, yaml: YAML) -> None:
    key, has_value, written = change.partition("=")
    if not has_value:
        raise FoldwiseError(f"--set {change} must be KEY=VALUE, such as split.folds=3.")
    try:
        value = yaml.load(written)
    except (YAMLError, ValueError) as error:
        raise FoldwiseError(f"--set {key}: {written!r} is not valid YAML. Put it in quotes.") from error
    parts = key.split(".")
    if parts[:2] == ["data", "columns"] and len(parts) > 3:  # a column's name may hold dots
        name = slice(2, None if isinstance(value, dict) else -1)
        parts[name] = [".".join(parts[name])]
    for section in parts[:-1]:
        if not isinstance(content.get(section), dict):
            content[section] = {}
        content = content[section]
    content[parts[-1]] = value


def _copy_in(inputs: list[Path], folder: Path, taken: list[Path]) -> list[Path]:
    """Where each input now lies in the project. Nothing already there is overwritten."""
    copies: list[Path] = []
    for source in inputs:
        name = _MISREAD_BY_DVC.sub("_", source.resolve().name if source.is_dir() else source.name)
        while _RAW / name in (*copies, *taken):
            name = f"test-{name}" if len(copies) == 1 else f"other-{name}"
        copies.append(_RAW / name)
        copy = folder / copies[-1]
        if copy.exists() and not copy.samefile(source):
            raise FoldwiseError(f"{copy} already exists. Move it away, or pass it as --data.")
        if not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            (shutil.copytree if source.is_dir() else shutil.copyfile)(source, copy)
    return copies


def _track(folder: Path, data: list[Path], snapshot: Snapshot | None) -> None:
    from dvc.exceptions import DvcException
    from dvc.repo import Repo

    folder.mkdir(parents=True, exist_ok=True)
    _git(folder, "init")
    logging.getLogger("dvc").setLevel(logging.ERROR)  # its advice is about git steps that we take next
    try:
        with chdir(folder), Repo.init() as repo:
            with repo.config.edit() as config:
                config["core"].update(analytics=False, check_update=False)
            if snapshot:
                snapshot.add_to(repo)
            if data:
                repo.add([str(path) for path in data])
    except (DvcException, FoldwiseError) as error:
        shutil.rmtree(folder / ".dvc", ignore_errors=True)  # so that the command can be run again
        raise FoldwiseError(f"DVC cannot track the data in {folder}: {str(error).strip()}") from error


def _commit(folder: Path, data: list[Path]) -> None:
    """`dvc exp run` needs a first commit."""
    made = ["params.yaml", "dvc.yaml", ".gitignore", ".dvcignore", ".dvc/config", ".dvc/.gitignore"]
    made += [f"{_RAW}/.gitignore", *(f"{path}.dvc" for path in data)]
    made = [name for name in made if (folder / name).exists()]
    _git(folder, "add", "--", *made)
    has_identity = all(_git(folder, "config", key).stdout for key in ("user.name", "user.email"))
    identity = [] if has_identity else ["-c", "user.name=foldwise", "-c", "user.email=foldwise@localhost"]
    commit = _git(folder, *identity, "commit", "-m", "Start a foldwise project", "--", *made)
    if commit.returncode:
        print(f"git could not make the first commit: {commit.stderr.strip()}", file=sys.stderr)


def _git(folder: Path, *words: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(["git", "--literal-pathspecs", *words], cwd=folder, capture_output=True, text=True)
