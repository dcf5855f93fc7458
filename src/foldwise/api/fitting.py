"""`foldwise.fit`: the steps of `dvc repro`, called in a row, in memory."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from os import PathLike, fspath
from typing import Any

import pandas as pd

from foldwise.api.isolation import isolated
from foldwise.api.keywords import as_content, take_related
from foldwise.api.result import Result, Run
from foldwise.core.progress import Console
from foldwise.io.frames import FRAME, Frame
from foldwise.project.params_file import reused_spec
from foldwise.project.validation import parse_params
from foldwise.selection.refitting import fit_last
from foldwise.tracking.fitting import wants_log
from foldwise.tuning.executors.stopwatch import Stopwatch
from foldwise.tuning.schedule import check_family
from foldwise.workflow.ingest import ingest
from foldwise.workflow.refit import refit_on_every_row
from foldwise.workflow.reuse import with_spec
from foldwise.workflow.split import split
from foldwise.workflow.train import train
from foldwise.workflow.tune import tune


def fit(
    table: Frame | str | PathLike[str],
    target: str,
    *,
    test: Frame | None = None,
    related: Mapping[str, Frame] | None = None,
    verbose: bool = True,
    **sections: Any,
) -> Result:
    """Tune, weight and calibrate models for a table, and score the result on held-out rows.

    It runs the same steps as `dvc repro` and gives the same model, byte for byte. It writes nothing, unless
    an MLflow run is active or `tracking` is given: then it logs there.

    Args:
        table: A pandas or Polars DataFrame, an Arrow table, or the path of a file or a folder of parts.
        target: The column to predict.
        test: Your own test rows, in place of a share of the table.
        related: The tables of `data.related` by name, in place of their files. A table's `path` may be a
            DataFrame too.
        verbose: Whether to show progress bars and what the checks find.
        **sections: The sections of params.yaml, each as a dict, such as `search={"effort": "quick"}`.
            Where params.yaml takes an import path, you can pass the function, class or transformer itself.

    Raises:
        FoldwiseError: If the table or a keyword is at fault. The message names the cause and the fix.

    Examples:
        >>> import foldwise
        >>> from sklearn.datasets import load_breast_cancer
        >>> frame = load_breast_cancer(as_frame=True).frame
        >>> result = foldwise.fit(frame, "target", families={"linear": {"trials": 1}}, verbose=False)
        >>> result.metrics["test"]["roc_auc"] > 0.97
        True
    """
    console = Console(is_silent=not verbose, always_draws_bars=True)
    result = Result(run_steps(table, target, test, console, sections, related))
    console.say(repr(result))
    tracking = result.params.tracking if sections.get("tracking") is not None else None
    if wants_log(tracking):
        result.log(tracking)
    return result


def run_steps(
    table: Any,
    target: Any,
    test: Frame | None,
    console: Console,
    sections: dict[str, Any],
    related: Mapping[str, Frame] | None = None,
) -> Run:
    """As far as the model. A `Result` takes the later steps when it is asked for what they find."""
    is_path = isinstance(table, str | PathLike)
    content = as_content(sections, fspath(table) if is_path else FRAME, target)
    related = {name: _snapshot(frame) for name, frame in take_related(content, related or {}).items()}
    rows, test = None if is_path else _snapshot(table), _snapshot(test)
    seconds: dict[str, float] = {}
    with isolated():
        params = parse_params(content)
        reused, stopwatch = reused_spec(params), Stopwatch()
        params = with_spec(params, reused)
        for family in params.families:
            check_family(family, params)
        with _timed("ingest", seconds):
            typed = ingest(params, console, rows, test, related)
        with _timed("split", seconds):
            plan, training, findings = split(typed, params, console)
        searches, fits = [], {}
        for family in params.families:
            with _timed(f"tune-{family}", seconds):
                search, fits[family] = tune(family, params, training, console, reused, stopwatch=stopwatch)
            searches.append(search)
        with _timed("train", seconds):
            candidate, validation = train(typed, plan, training, searches, fits.__getitem__, params, reused)
            candidate = fit_last(candidate, validation, training, params, console)
            is_refitted = params.model.refit == "all"
            model = refit_on_every_row(typed, plan, candidate, params, console) if is_refitted else candidate
    return Run(
        content=content, params=params, rows=rows, test_rows=test, related=related, table=typed, plan=plan,
        training=training, findings=findings, searches=searches, fits=fits, candidate=candidate,
        validation=validation, model=model, step_seconds=seconds, trial_seconds=stopwatch.seconds,
    )  # fmt: skip


def _snapshot(frame: Frame | None) -> Frame | None:
    """The caller may go on to change their DataFrame. pandas then copies what they change."""
    return frame.copy(deep=False) if isinstance(frame, pd.DataFrame) else frame


@contextmanager
def _timed(step: str, seconds: dict[str, float]) -> Iterator[None]:
    started = time.perf_counter()
    yield
    seconds[step] = time.perf_counter() - started
