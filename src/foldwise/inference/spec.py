"""What `search.reuse` takes from a saved model: its choices, and nothing that it learnt from rows."""

from dataclasses import dataclass
from typing import Any

from foldwise.core.stored import stored


@stored("planned member")
@dataclass(frozen=True)
class MemberSpec:
    family: str
    settings: dict[str, Any]  # a booster's rounds are fixed
    weight: float


@stored("blueprint")
@dataclass(frozen=True)
class ModelSpec:
    columns: list[str]
    features: dict[str, Any]  # that section of params.yaml
    members: list[MemberSpec]  # by family, in the order of their trials
