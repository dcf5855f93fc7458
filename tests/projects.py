"""Small tables with a known truth, and projects to run them in."""

import os
import subprocess
import sys
from contextlib import chdir
from copy import deepcopy
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
from ruamel.yaml import YAML

import foldwise
from foldwise.cli import STAGES
from foldwise.commands import init
from foldwise.core import archive
from foldwise.core.files import read_json
from foldwise.features.rows import TrainingSet
from foldwise.project import paths
from foldwise.selection.selector import Validation
from foldwise.tuning.trial import Search

SMALL_BOOSTER = {"trials": 2, "space": {"rounds": 60, "learning_rate": 0.15}}
SMALL = {"families": {"linear": {"trials": 2}, "booster": SMALL_BOOSTER}, "search.effort": "quick"}


def make_frame(task="binary", rows=400, seed=0):
    """`a`, `b` and `colour` decide the target `y`. `noise` does not, and has blanks."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "id": [f"R{seed}-{number:05}" for number in range(rows)],
            "a": rng.normal(size=rows).round(3),
            "b": rng.integers(0, 20, rows),
            "colour": rng.choice(["red", "green", "blue"], rows),
            "noise": np.where(rng.random(rows) < 0.1, np.nan, rng.normal(size=rows).round(3)),
        }
    )
    signal = 2 * frame.a + (frame.b - 10) / 6 + (frame.colour == "red") + rng.normal(size=rows)
    targets = {
        "binary": np.where(signal > 0.5, "yes", "no"),
        "multiclass": np.array(["low", "middle", "high"])[np.digitize(signal, [-1, 1.5])],
        "regression": (50 + 5 * signal).round(2),
    }
    return frame.assign(y=targets[task])


@dataclass
class Project:
    folder: Path

    @classmethod
    def make(cls, folder, frame, changes=None, target="y"):
        """A real `foldwise init` project, with the `SMALL` searches unless `changes` says otherwise."""
        data = folder / "data/raw/table.csv"
        data.parent.mkdir(parents=True)
        frame.to_csv(data, index=False)
        init.run(folder, data, target, [])
        return cls(folder).set(SMALL | (changes or {}))

    @classmethod
    def bare(cls, folder, frame, changes=None, target="y"):
        """As `make`, without git and DVC: quicker, and enough for `run` and `train`."""
        folder.mkdir(parents=True, exist_ok=True)
        frame.to_csv(folder / "table.csv", index=False)
        YAML(typ="safe").dump({"data": {"path": "table.csv", "target": target}}, folder / "params.yaml")
        return cls(folder).set(SMALL | (changes or {}))

    def set(self, changes):
        """Edit params.yaml by dotted keys."""
        yaml = YAML(typ="safe")
        content = yaml.load(self.folder / "params.yaml")
        for key, value in changes.items():
            *sections, last = key.split(".")
            block = content
            for section in sections:
                block = block.setdefault(section, {})
            block[last] = deepcopy(value)
        yaml.sort_base_mapping_type_on_output = False
        yaml.dump(content, self.folder / "params.yaml")
        return self

    def run(self, until="persist", start="check"):
        """Run stages in this process, which takes a fraction of a `dvc repro`."""
        families = YAML(typ="safe").load(self.folder / "params.yaml")["families"]
        with chdir(self.folder):
            for stage in STAGES[STAGES.index(start) : STAGES.index(until) + 1]:
                for arguments in [[family] for family in families] if stage == "tune" else [[]]:
                    import_module(f"foldwise.stages.{stage}").run(*arguments)
        return self

    def train(self, start="check"):
        """The shortest way to `model`: no evaluation."""
        return self.run("train", start).run("persist", "persist")

    def command(self, *words, check=True, env=None):
        """Run a real command in the project, such as `dvc repro`."""
        done = subprocess.run(words, cwd=self.folder, env=environment(env), capture_output=True, text=True)
        assert not (check and done.returncode), done.stdout + done.stderr
        return done

    @property
    def model(self):
        return foldwise.load(self.folder / "models/final")

    @property
    def training_set(self):
        return archive.load(self.folder / paths.TRAINING_SET, TrainingSet)

    @property
    def validation(self):
        return archive.load(self.folder / paths.VALIDATION, Validation)

    def search(self, family):
        return archive.load(self.folder / paths.TUNED / family / "search", Search)

    def contents(self, folder="models/final"):
        """The bytes of each file in a folder."""
        files = filter(Path.is_file, (self.folder / folder).rglob("*"))
        return {file.relative_to(self.folder).as_posix(): file.read_bytes() for file in files}

    def json(self, path):
        return read_json(self.folder / path)


def environment(extra=None):
    inherited = {key: value for key, value in os.environ.items() if not key.startswith(("DVC_", "MLFLOW_"))}
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return inherited | {"PATH": path, "DVC_NO_ANALYTICS": "1", "DO_NOT_TRACK": "true"} | (extra or {})
