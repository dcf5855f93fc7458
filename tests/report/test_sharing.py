"""What is shared holds no row: neither a rare value as text, nor one row's number."""

import re

import numpy as np
import pandas as pd
import pytest

from tests.projects import Project, make_frame

SHARED = ["index.html", "model_card.md", "evaluation.json", "explanation.json", "thresholds.csv", "charts/"]


@pytest.mark.parametrize("task", ["binary", "regression"])
def test_no_shared_file_holds_a_rare_value(task, tmp_path):
    rng, frame = np.random.default_rng(1), make_frame(task, 300)
    rare = np.array([f"zq{at}x" for at in range(300)])
    frame = frame.assign(
        a=(500_000 + 90_000 * frame.a + rng.random(300)).round(2),
        colour=frame.colour.mask(frame.index < 24, rare[frame.index // 4]),
        origin=np.where(frame.index % 10, "here", rare),
        passport=rare,
        income=rng.lognormal(12, 1, 300).round(2),
    )
    if task == "regression":
        frame["y"] = (10_000 * frame.y + 99 * rng.random(300)).round(2)
    changes = {
        "families": {"linear": {"trials": 1}, "tree": {"trials": 1, "space": {"min_samples_leaf": 1}}},
        "data.ignore": ["passport", "income"],
        "evaluate": {"by": ["colour", "passport", "income", "y"], "protected": ["origin"]},
    }
    files = Project.bare(tmp_path, frame, changes).run("report").contents("reports")
    shared = {name: data.decode() for name, data in files.items() if name[8:].startswith(tuple(SHARED))}
    private = frame.select_dtypes(float).drop(columns="noise").to_numpy().ravel()
    if task == "regression":
        private = np.append(private, pd.read_parquet(tmp_path / "reports/predictions.parquet").prediction)
    assert len(shared) > 10 and "zq" in files["reports/worst_rows.csv"].decode()
    for name, text in shared.items():
        assert not re.search(r"zq\d+x|R0-\d", text), name
        numbers = np.array(
            [each.replace(",", "") for each in re.findall(r"(?<!\d\.)\b\d{2,3},?\d{3}\b(?:\.\d+)?", text)],
            float,
        )
        numbers = numbers[numbers % 100 != 0]
        # A mean can fall beside a row's value by chance, but a rounded copy is whole and a plain one exact.
        reach = np.where(numbers % 1, 0.006, 0.5)
        assert not (np.abs(numbers[:, None] - private) <= reach[:, None]).any(), name


def test_a_few_test_rows_are_not_scored(tmp_path):
    changes = {"families": {"linear": {"trials": 1}}, "split.test_size": 0.05}
    project = Project.bare(tmp_path, make_frame("regression", 60), changes).run("evaluate")
    assert project.json("reports/metrics.json")["test"] == {}
    assert "few_test_rows" in [
        each["check"] for each in project.json("reports/evaluation.json")["diagnostics"]
    ]
