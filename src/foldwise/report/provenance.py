"""What it takes to run the same again."""

import io
from dataclasses import dataclass
from importlib.metadata import version

from ruamel.yaml import YAML

from foldwise import __version__
from foldwise.core.params import Params
from foldwise.project.git import GitState
from foldwise.report.summary import Record

_LIBRARIES = ("numpy", "numba", "pandas", "scikit-learn", "lightgbm")


@dataclass(frozen=True)
class Provenance:
    """Where a run came from. The two fingerprints are `archive.digest`s."""

    model: str
    training_rows: str
    git: GitState | None = None
    is_project: bool = False  # made by `dvc repro`, so the report can point to the files beside it


def describe_run(params: Params, provenance: Provenance) -> Record:
    # `compute` and `tracking` change no result, and may hold a server's password.
    changed = params.model_dump(mode="json", exclude_defaults=True, exclude={"compute", "tracking"})
    text, yaml = io.StringIO(), YAML(typ="safe", pure=True)
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.dump(changed, text)
    return vars(provenance) | {
        "params": text.getvalue(),
        "path": params.data.path,
        "split": params.split.model_dump()
        | {"group": params.split.group_column, "time": params.split.time_column},
        "weight": params.data.weight,
        "versions": {"foldwise": __version__} | {name: version(name) for name in _LIBRARIES},
    }
