"""What `search.reuse` takes from a saved model: its choices, and nothing that it learnt from rows."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from foldwise.core import archive
from foldwise.core.errors import FoldwiseError
from foldwise.core.params import FeatureParams, Params


@archive.stored("planned member")
@dataclass(frozen=True)
class PlannedMember:
    family: str
    settings: dict[str, Any]  # a booster's rounds are fixed
    weight: float


@archive.stored("blueprint")
@dataclass(frozen=True)
class Blueprint:
    columns: list[str]
    features: dict[str, Any]  # that section of params.yaml
    members: list[PlannedMember]  # by family, in the order of their trials


def reused_blueprint(params: Params) -> Blueprint | None:
    if params.search.reuse is None:
        return None
    folder = Path(params.search.reuse)
    if not (folder / archive.MANIFEST).is_file() or archive.saved_tag(folder) != "model":
        raise FoldwiseError(f"params.yaml: search.reuse is {str(folder)!r}, which holds no saved model.")
    blueprint: Blueprint = archive.load_field(folder, "blueprint")
    for member in blueprint.members:
        if member.family not in params.families:
            raise FoldwiseError(
                f"params.yaml: the model in search.reuse has a member of the family {member.family}. "
                f"Add `{member.family}: {{}}` under families."
            )
    return blueprint


def with_blueprint(params: Params, blueprint: Blueprint | None) -> Params:
    """The params as the stages act on them: a reused model brings its own columns and feature steps."""
    if blueprint is None:
        return params
    columns = [name for name in params.data.features or blueprint.columns if name not in params.data.ignore]
    ignored = [name for name in params.data.ignore if name not in blueprint.columns]  # those may be gone
    data = params.data.model_copy(update={"features": columns, "ignore": ignored})
    return params.model_copy(update={"data": data, "features": FeatureParams(**blueprint.features)})
