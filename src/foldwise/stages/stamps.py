"""A stage's stamp holds all that decides its result, other than its input files: params, code and libraries.

DVC reruns a stage when its stamp changes. This stands in for listing params and source files in dvc.yaml,
which could name neither a key that is left at its default nor the source of an installed package.
"""

import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

from foldwise.core.files import hash_files, read_json
from foldwise.core.own_code import named_code
from foldwise.core.params import Params
from foldwise.inference.spec import ModelSpec
from foldwise.project import paths
from foldwise.project.params_file import read_params, reused_spec
from foldwise.stages import STAGES
from foldwise.stages.sources import describe_code
from foldwise.workflow.reuse import with_spec

_STAMPED = [stage for stage in STAGES if stage not in ("check", "tune", "track")]  # and one for each family


def stage_params() -> tuple[Params, ModelSpec | None]:
    params = read_params()
    reused = reused_spec(params)
    if params.features.text.encoder is not None:
        paths.state().mkdir(exist_ok=True)
        os.environ.setdefault("FOLDWISE_EMBEDDINGS", str(paths.state() / "embeddings.db"))
    return with_spec(params, reused), reused


def make_stamps() -> dict[str, dict[str, Any]]:
    params, reused = stage_params()
    estimators = [block.estimator for block in params.families.values()]
    own = [name for name in named_code(params) if name not in estimators]
    stamps = {stage: _stamp(stage, params, *own * (stage != "ingest")) for stage in _STAMPED}
    stamps["ingest"]["files"] = {key: hash_files(Path(path)) for key, path in params.input_files().items()}
    champion = paths.champion() / "manifest.json"  # read as JSON, since `archive` would import NumPy
    stamps["split"]["champion"] = read_json(champion)["digest"] if champion.is_file() else None
    stamps["split"]["top"] = params.model.top  # all that the task keeps of the threshold
    stamps["train"]["reused"] = reused and asdict(reused)
    for name, block in params.families.items():
        family = f"foldwise.families.{'estimator' if block.estimator else name}"
        stamp = _stamp(
            "tune",
            params,
            family,
            block.estimator,
            *own,
        )
        members = reused and [member.settings for member in reused.members if member.family == name]
        stamps[f"tune-{name}"] = stamp | {"family": block.model_dump(), "reused": members}
        stamps["train"]["code"][f"tune-{name}"] = stamp["code"]  # it fits the members once more
    return stamps


def _stamp(stage: str, params: Params, *names: str | None) -> dict[str, Any]:
    """`names` are the modules, classes and functions that the stage loads by name."""
    readers = () if stage == "ingest" else ("foldwise.io.formats",)  # no other stage reads a user's file
    code = describe_code([f"foldwise.stages.{stage}", *filter(None, names)], readers)
    return {"params": params.for_stage(stage), "code": code}
