"""A stage's stamp holds all that decides its result, other than its input files: params, code and libraries.

DVC reruns a stage when its stamp changes. This stands in for listing params and source files in dvc.yaml,
which could name neither a key that is left at its default nor the source of an installed package.
"""

from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from foldwise.core import archive, paths
from foldwise.core.blueprint import Blueprint, reused_blueprint, with_blueprint
from foldwise.core.files import hash_files
from foldwise.core.params import FamilyParams, Params
from foldwise.core.params_file import read_params
from foldwise.stages.sources import describe_code

# The sections and keys of params.yaml that each stage acts on. `compute` and `tracking` change no result.
_KEYS = {
    "ingest": ["data", "split.group", "split.time", "evaluate.baseline"],
    "split": [
        *("data", "split", "checks", "search.metric", "search.quantile"),
        *("evaluate.by", "model.threshold", "model.costs", "model.clip"),
    ],
    "tune": ["features", "search.effort", "search.strategy", "search.max_seconds"],
    "train": ["model", "features", "families", "split.time"],
    "evaluate": ["evaluate", "model", "families", "split", "data.columns"],
    "persist": ["model.refit", "features", "families", "split.seed"],
    "explain": ["importance", "families", "split.seed"],
    "report": [
        "data",
        "split",
        "checks",
        "features",
        "search",
        "families",
        "model",
        "evaluate",
        "importance",
    ],
}


def stage_params() -> tuple[Params, Blueprint | None]:
    params = read_params()
    reused = reused_blueprint(params)
    return with_blueprint(params, reused), reused


def make_stamps() -> dict[str, dict[str, Any]]:
    params, reused = stage_params()
    stamps = {stage: _stamp(stage, params) for stage in _KEYS if stage != "tune"}
    stamps["ingest"]["test rows"] = params.data.test_path and hash_files(Path(params.data.test_path))
    has_champion = (paths.champion() / archive.MANIFEST).is_file()
    stamps["split"]["champion"] = archive.saved_digest(paths.champion()) if has_champion else None
    stamps["train"]["reused"] = reused and asdict(reused)
    for name, block in params.families.items():
        stamp = _stamp("tune", params, f"foldwise.families.{'estimator' if block.estimator else name}")
        stamp["code"]["estimator"] = _hash_estimator(block)
        members = reused and [member.settings for member in reused.members if member.family == name]
        stamps[f"tune-{name}"] = stamp | {"family": block.model_dump(), "reused": members}
    return stamps


def _stamp(stage: str, params: Params, *modules: str) -> dict[str, Any]:
    written = params.model_dump()
    values = {}
    for key in _KEYS[stage]:
        section, _, name = key.partition(".")
        values[key] = written[section][name] if name else written[section]
    return {"params": values, "code": describe_code([f"foldwise.stages.{stage}", *modules])}


def _hash_estimator(block: FamilyParams) -> str | None:
    """The top module of the user's estimator: their own file, or one that changes with its version."""
    spec = block.estimator and find_spec(block.estimator.partition(".")[0])
    return hash_files(Path(spec.origin)) if spec and spec.origin else None
