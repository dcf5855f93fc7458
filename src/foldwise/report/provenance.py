"""What it takes to run the same again. Nothing here differs between two runs of the same."""

import io
from importlib.metadata import version

from ruamel.yaml import YAML

from foldwise import __version__
from foldwise.core import archive
from foldwise.core.params import Params
from foldwise.project import paths
from foldwise.report.summary import Record

_LIBRARIES = ("numpy", "numba", "pandas", "scikit-learn", "lightgbm")


def describe_run(params: Params) -> Record:
    # `compute` and `tracking` change no result, and may hold a server's password.
    changed = params.model_dump(mode="json", exclude_defaults=True, exclude={"compute", "tracking"})
    text, yaml = io.StringIO(), YAML(typ="safe", pure=True)
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.dump(changed, text)
    return {
        "params": text.getvalue(),
        "path": params.data.path,
        "split": params.split.model_dump()
        | {"group": params.split.group_column, "time": params.split.time_column},
        "weight": params.data.weight,
        "training_rows": archive.saved_digest(paths.TRAINING_SET),
        "model": archive.saved_digest(paths.FINAL),
        "versions": {"foldwise": __version__} | {name: version(name) for name in _LIBRARIES},
    }
