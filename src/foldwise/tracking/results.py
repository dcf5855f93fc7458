"""All that is logged about one run, as a value. This imports no MLflow."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from foldwise.core import archive
from foldwise.core.params import Params
from foldwise.inference.model import Model
from foldwise.tuning.trial import Search


def logged_params(params: Params) -> dict[str, Any]:
    """`tracking` and `compute` change no result, and their addresses may hold credentials."""
    return params.model_dump(mode="json", exclude={"tracking", "compute"})


@dataclass(frozen=True)
class DataSource:
    """Which table a run learnt from. It holds none of the rows."""

    path: str  # or any other name, for a table in memory
    sha256: str
    rows: int


@dataclass(frozen=True)
class RunResults:
    params: Params
    model: Model
    searches: list[Search]
    evaluation: dict[str, Any]  # the content of evaluation.json
    metrics: dict[str, dict[str, float]]  # the content of metrics.json
    data: DataSource
    # Small files by name, such as "index.html" and "charts/roc.svg". None may have a line for each row.
    artifacts: Mapping[str, str] = field(default_factory=dict)
    step_seconds: Mapping[str, float] = field(default_factory=dict)  # such as "split" and "tune-linear"
    trial_seconds: Mapping[str, float] = field(default_factory=dict)  # by the trial's name
    tags: Mapping[str, str] = field(default_factory=dict)  # where the run came from, such as a git commit

    @cached_property
    def model_digest(self) -> str:
        return archive.digest(self.model)

    @cached_property
    def key(self) -> str:
        """A name for the run. Equal params and results have an equal key, wherever they were made."""
        scores = [[trial["trial"], trial["scores"]] for trial in self.evaluation["trials"]]
        content = json.dumps([logged_params(self.params), self.model_digest, self.metrics, scores])
        return hashlib.sha256(content.encode()).hexdigest()[:32]
