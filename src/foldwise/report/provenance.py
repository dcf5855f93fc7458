"""What it takes to run the same again."""

import io
import platform
from dataclasses import dataclass
from typing import Any

from ruamel.yaml import YAML

from foldwise import __version__
from foldwise.core.params import Params
from foldwise.core.versions import LIBRARIES, installed_versions
from foldwise.evaluation.results import Evaluation, MemberOverview
from foldwise.project.git import GitState


@dataclass(frozen=True)
class Provenance:
    """Where a run came from. The two fingerprints are `archive.digest`s."""

    model: str
    training_rows: str
    git: GitState | None = None
    is_project: bool = False  # made by `dvc repro`, so the report can point to the files beside it

    def place_of(self, table: str) -> str:
        """Where the reader finds one of the run's tables."""
        return f"reports/{table}.csv" if self.is_project else f"result.{table}"


def versions(params: Params) -> dict[str, str]:
    """Of Python, the libraries that can change a result, and those of the user's estimators."""
    own = [block.estimator.partition(".")[0] for block in params.families.values() if block.estimator]
    libraries = [name for module in [*LIBRARIES, *own] for name in LIBRARIES.get(module, [module])]
    return {"Python": platform.python_version(), "foldwise": __version__} | installed_versions(libraries)


def changed_params(params: Params) -> str:
    """As YAML. `compute` and `tracking` change no result, and may hold a server's password."""
    return _yaml(params.model_dump(mode="json", exclude_defaults=True, exclude={"compute", "tracking"}))


def winners(evaluation: Evaluation) -> list[MemberOverview]:
    """The heaviest member of each family in the model."""
    heaviest: dict[str, MemberOverview] = {}
    for member in evaluation.model.members:
        heaviest.setdefault(member.family, member)
    return list(heaviest.values())


def winning_params(evaluation: Evaluation, params: Params) -> str:
    """A `families` section that fits the `winners` again, without a search."""
    families = {}
    for member in winners(evaluation):
        # In a space, a list is a choice, so a value that is itself a list is a choice of one.
        space = {key: [v] if isinstance(v, list | dict) else v for key, v in member.settings.items()}
        block = params.families[member.family].model_dump(include={"estimator"}, exclude_none=True)
        families[member.family] = block | {"trials": 1, "space": space}
    return _yaml({"families": families})


def _yaml(content: dict[str, Any]) -> str:
    text, yaml = io.StringIO(), YAML(typ="safe", pure=True)
    yaml.default_flow_style = False
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.dump(content, text)
    return text.getvalue()
