import json
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import foldwise as source
from foldwise.core import archive
from foldwise.export.runtime import requirements
from tests.commands.running import foldwise
from tests.commands.server import Server
from tests.inference.models import LINEAR, assert_agree, new_rows, trained, varied_model
from tests.projects import Project, make_frame

pytestmark = pytest.mark.filterwarnings("ignore:Column")


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("package"))
    archive.save(varied_model("regression"), project.folder / "models/final")
    assert foldwise(project, "export out --format package") == 0
    return project


def uv(*words):
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *words], check=True)


def wheel_of(project):
    (wheel,) = (project.folder / "out").glob("*.whl")
    return wheel


def test_the_wheel_predicts_and_serves_in_a_small_fresh_environment(project, tmp_path):
    python = tmp_path / "env/bin/python"
    uv("venv", "--python", sys.executable, tmp_path / "env")
    uv("pip", "install", "--python", python, wheel_of(project))
    frame = new_rows("regression")
    frame.to_parquet(tmp_path / "rows.parquet")
    script = (
        "import foldwise_model, pandas;"
        "model, rows = foldwise_model.load(), pandas.read_parquet('rows.parquet');"
        "model.predict_table(rows).to_parquet('out.parquet'); model.predict_row(rows.iloc[0].to_dict());"
        "model.reasons(rows[:1])"
    )
    subprocess.run([python, "-I", "-c", script], cwd=tmp_path, check=True)
    assert_agree(
        pd.read_parquet(tmp_path / "out.parquet"), varied_model("regression").predict_table(frame), 1e-9
    )
    installed = {path.name for path in (tmp_path / "env").glob("lib/*/site-packages/*")}
    assert not installed & {"foldwise", "dvc", "mlflow", "sklearn", "lightgbm", "xgboost"}
    assert sum(file.lstat().st_size for file in (tmp_path / "env").rglob("*")) < 450e6

    # What the Dockerfile installs, but for Numba, which would compile every loop again.
    pins = (project.folder / "out/requirements.txt").read_text().split()
    uv("pip", "install", "--python", python, *(pin for pin in pins if not pin.startswith("numba")))
    with Server(tmp_path, python, "-I", "-m", "foldwise_model") as server:
        answer = server.predict(frame.to_csv(index=False).encode(), "text/csv")
    assert_agree(answer, pd.read_parquet(tmp_path / "out.parquet"), 1e-9)


def test_the_wheel_holds_the_source_and_its_origin_but_no_row_hashes(project):
    model, content = varied_model("regression"), wheel_of(project).read_bytes()
    with zipfile.ZipFile(wheel_of(project)) as wheel:
        files = {name.removeprefix("foldwise_model/"): wheel.read(name) for name in wheel.namelist()}
    root = Path(source.__file__).parent
    for file in (root / "inference").rglob("*.py"):
        copied = files[file.relative_to(root).as_posix()]
        assert copied.replace(b"foldwise_model.", b"foldwise.") == file.read_bytes()
    for name, text in files.items():
        assert not re.search(rb"^\s*(from|import) foldwise\b", text, re.MULTILINE), name
    assert not any(np.asarray(model.seen[:1]).tobytes() in text for text in files.values())
    assert json.loads(files["provenance.json"])["digest"] == archive.digest(model)
    assert wheel_of(project).name in (project.folder / "out/Dockerfile").read_text()
    assert foldwise(project, "export out --format package") == 0
    assert wheel_of(project).read_bytes() == content


def test_a_model_requires_only_the_libraries_that_it_uses():
    def libraries(changes):
        return {
            pin.partition("==")[0] for pin in requirements(trained(make_frame(), {"linear": LINEAR}, changes))
        }

    plain = libraries({})
    assert plain == {"joblib", "numpy", "pandas", "pyarrow", "threadpoolctl"}
    changes = {"data.columns": {"b": {"min": 0}}, "features.derived": {"twice": "2 * a"}}
    assert libraries(changes) - plain == {"pandera", "duckdb"}


def test_an_export_names_its_run_and_says_that_it_holds_rows(tmp_path, capsys):
    changes = {"families": {"svm": {"trials": 1}}, "model.keep_rows": True, "model.refit": True}
    project = Project.bare(tmp_path, make_frame(rows=80), changes).run("track")
    assert foldwise(project, "export out --format sql") == 0
    assert "holds training rows" in capsys.readouterr().err
    header = dict(re.findall(r"^-- (\w+): (\w+)$", (tmp_path / "out/model.sql").read_text(), re.MULTILINE))
    assert header["digest"] == archive.saved_digest(tmp_path / "models/final")
    assert re.fullmatch("[0-9a-f]{32}", header["run"])
    assert header["holds_training_rows"] == "true"
