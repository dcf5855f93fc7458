"""What `foldwise.fit` returns."""

import io
import json
from dataclasses import dataclass
from functools import cached_property
from html import escape
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from foldwise.api.isolation import isolated
from foldwise.api.projects import write_project
from foldwise.core import archive
from foldwise.core.files import hash_files, write_text
from foldwise.core.findings import Finding
from foldwise.core.params import Params, TrackingParams
from foldwise.evaluation.plain import plain
from foldwise.features.rows import TrainingSet
from foldwise.inference.member import Fit
from foldwise.inference.model import Model
from foldwise.io.frames import Frame
from foldwise.io.spreadsheet import write_csv
from foldwise.report.summary import summarise
from foldwise.schema.table import Table
from foldwise.selection.selector import Validation
from foldwise.splitting.plan import Plan
from foldwise.tracking.fitting import log_fit
from foldwise.tracking.results import DataSource, RunResults
from foldwise.tuning.trial import Search
from foldwise.workflow.evaluate import Evaluated, evaluate
from foldwise.workflow.explain import Explained, explain

if TYPE_CHECKING:
    from foldwise.workflow.report import Report


@dataclass(frozen=True, repr=False, kw_only=True)
class Run:
    """What the steps up to the model made, which the stages of a project would save as files."""

    content: dict[str, Any]  # of a params.yaml that says the same as the keywords
    params: Params
    rows: Frame | None  # as they were given; None for a path
    test_rows: Frame | None
    related: dict[str, Frame]
    table: Table
    plan: Plan
    training: TrainingSet
    findings: list[Finding]
    searches: list[Search]
    fits: dict[str, dict[int, list[Fit]]]  # by family and trial
    candidate: Model  # which is evaluated. It differs from `model` only with `model.refit: all`
    validation: Validation
    model: Model
    step_seconds: dict[str, float]
    trial_seconds: dict[str, float]


class Result:
    """A trained model, with its scores and tables. In a notebook, it shows itself as the report.

    It holds your rows. To hand the model over, use `save`.

    Examples:
        >>> import foldwise
        >>> from sklearn.datasets import load_diabetes
        >>> frame = load_diabetes(as_frame=True).frame
        >>> result = foldwise.fit(frame, "target", families={"linear": {"trials": 1}}, verbose=False)
        >>> result.importance.shape[0], result.predictions.shape[0]
        (10, 442)
        >>> result.save("models/diabetes")
        >>> result.report("diabetes.html")
    """

    def __init__(self, run: Run) -> None:
        self._run = run
        self.run_id: str | None = None
        """The MLflow run that it was logged to, if any."""

    @property
    def model(self) -> Model:
        """The model, as `foldwise.load` would open it."""
        return self._run.model

    @property
    def params(self) -> Params:
        """Every key of params.yaml, with the value that it had, as in `result.params.split.folds`."""
        return self._run.params

    @property
    def metrics(self) -> dict[str, dict[str, float]]:
        """The scores by name, under `"cv"` for cross-validation and under `"test"` for the test rows."""
        return self._evaluated.metrics

    @property
    def leaderboard(self) -> pd.DataFrame:
        """A row for each trial, best first, with its cross-validated scores and its hyperparameters."""
        return self._evaluated.leaderboard

    @property
    def predictions(self) -> pd.DataFrame:
        """Each row's prediction by models that never saw it. `row` is its position in the table."""
        return self._evaluated.predictions

    @property
    def thresholds(self) -> pd.DataFrame:
        """For a binary target, how many rows each threshold calls positive, and how many it catches."""
        return self._evaluated.thresholds

    @property
    def worst_rows(self) -> pd.DataFrame:
        """The held-out rows on which the model is most wrong, with likely label errors marked."""
        return self._evaluated.worst_rows

    @property
    def importance(self) -> pd.DataFrame:
        """How much the loss rises when each column is shuffled. It is measured when first asked for."""
        return self._explained.importance

    @property
    def checks(self) -> pd.DataFrame:
        """A row for each thing that the data checks found, with what to do about it."""
        return pd.DataFrame(plain(self._run.findings), columns=list(Finding.__annotations__))

    @property
    def model_card(self) -> str:
        """The model's purpose, data, scores and limits, in Markdown."""
        return self._report.model_card

    def save(self, folder: str | PathLike[str]) -> None:
        """Save the model as a folder, for `foldwise.load` and for the commands' `--model`."""
        archive.save(self.model, Path(folder))

    def report(self, path: str | PathLike[str]) -> None:
        """Write the report, which is one HTML file that needs no network."""
        write_text(Path(path), self._report.page)

    def to_project(self, folder: str | PathLike[str]) -> None:
        """Make a git and DVC project with the table and the params, in which `dvc repro` gives this model."""
        write_project(Path(folder), self._run.content, self._run.rows, self._run.test_rows, self._run.related)

    def log(self, tracking: TrackingParams | dict[str, Any] | None = None) -> None:
        """Log the run and its model to MLflow: as the `tracking` section says, or else to the active run."""
        run, path = self._run, self.params.data.path
        digest = hash_files(Path(path)) if run.rows is None else archive.digest(run.training)
        results = RunResults(
            run.params, run.model, run.searches, plain(self._evaluated.evaluation), self.metrics,
            DataSource(path, digest, len(run.table.frame)), self._artifacts(), run.step_seconds,
            run.trial_seconds,
        )  # fmt: skip
        self.run_id = log_fit(results, None if tracking is None else TrackingParams.model_validate(tracking))

    def __repr__(self) -> str:
        return summarise(self._evaluated.evaluation, self._run.findings)

    def _repr_html_(self) -> str:
        """In a frame of its own, so that the report's style and the notebook's leave each other alone."""
        # Without this base, the report's menu would open the notebook inside the frame.
        page = self._report.page.replace("<head>", '<head><base href="about:srcdoc">', 1)
        return (
            f'<iframe title="foldwise report" sandbox="allow-scripts" srcdoc="{escape(page)}" '
            'style="width: 100%; height: 720px; border: 1px solid #ddd; background: white"></iframe>'
        )

    @cached_property
    def _evaluated(self) -> Evaluated:
        run = self._run
        with isolated():
            return evaluate(
                run.table, run.plan, run.training, run.searches, run.candidate, run.validation, run.params
            )

    @cached_property
    def _explained(self) -> Explained:
        run = self._run
        with isolated():
            return explain(
                run.training, run.searches, run.fits.__getitem__, run.candidate, run.validation, run.params
            )

    @cached_property
    def _report(self) -> Report:
        run, evaluation, inspection = self._run, self._evaluated.evaluation, self._explained.inspection
        with isolated():
            from foldwise.report.provenance import Provenance
            from foldwise.workflow.report import report  # Matplotlib is slow to import

            provenance = Provenance(archive.digest(run.model), archive.digest(run.training))
            return report(evaluation, inspection, run.findings, run.params, provenance)

    def _artifacts(self) -> dict[str, str]:
        """The files that may be shared. None has a line for each row."""
        made = self._report
        files = {"index.html": made.page, "model_card.md": made.model_card}
        files |= {f"charts/{name}.svg": svg for name, svg in made.charts.items()}
        for name, content in {"metrics": self.metrics, "checks": plain(self._run.findings)}.items():
            files[f"{name}.json"] = json.dumps(content, indent=2, ensure_ascii=False)
        for name in ("leaderboard", "importance", "thresholds"):
            write_csv(getattr(self, name), text := io.BytesIO())
            files[f"{name}.csv"] = text.getvalue().decode()
        return files
