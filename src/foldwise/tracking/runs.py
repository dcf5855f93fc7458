"""Logging a run once. An interrupted attempt is taken up where it stopped."""

import tempfile
import time
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, Run, RunTag

from foldwise.core.files import write_text
from foldwise.tracking import records, views
from foldwise.tracking.records import DESCRIPTION, PARENT, RESULTS_KEY, RunRecord
from foldwise.tracking.results import RunResults

_WRITER = "foldwise.writer"
_ENDED = ("FINISHED", "FAILED")
_MOST_RUNS = 50_000


class RunLog:
    def __init__(self, client: MlflowClient, experiment: str, writer: str) -> None:
        self._client, self._experiment, self._writer = client, experiment, writer

    def close_abandoned(self) -> None:
        """A writer logs one run at a time, so any that it has left RUNNING was interrupted."""
        for run in self._search(f"attributes.status = 'RUNNING' and tags.`{_WRITER}` = '{self._writer}'"):
            self._client.set_terminated(run.info.run_id, "KILLED")

    def log(self, results: RunResults) -> Run:
        """The run for these results, with its trials and files. It stays RUNNING until `finish`."""
        record = records.describe_run(results)
        found = self._search(f"tags.`{RESULTS_KEY}` = '{results.key}' and tags.`{_WRITER}` != ''")
        run = (
            found[0]
            if found
            else self._create(record, {RESULTS_KEY: results.key}, after=self._latest_start())
        )
        if run.info.status not in _ENDED:
            self._fill(run, record, results)
        self._add_tags(run, record.tags)
        self._log_artifacts(run, results)
        return run

    def log_into(self, host: Run, results: RunResults) -> Run:
        """Log to someone else's run. MLflow never changes a param, so a second fit gets a child of it."""
        record, tags = records.describe_run(results), {RESULTS_KEY: results.key}
        is_taken = RESULTS_KEY in host.data.tags or host.data.params.keys() & record.params.keys()
        run = self._create(record, tags | {PARENT: host.info.run_id}) if is_taken else host
        self._add_tags(run, record.tags | tags)
        self._fill(run, record, results)
        self._log_artifacts(run, results)
        return run

    def finish(self, run: Run, results: RunResults) -> None:
        if run.info.status not in _ENDED:
            self._end(run, records.describe_run(results))

    def _fill(self, run: Run, record: RunRecord, results: RunResults) -> None:
        self._write(run, record)
        self._client.log_inputs(run.info.run_id, [records.describe_dataset(results)])
        children = self._search(f"tags.`{PARENT}` = '{run.info.run_id}'")
        earlier = {child.data.tags.get("trial"): child for child in children}
        trials = list(records.describe_trials(results))
        for trial in trials:
            tags = {PARENT: run.info.run_id, "trial": trial.name}
            child = earlier.get(trial.name) or self._create(trial, tags)
            if child.info.status not in _ENDED:
                self._write(child, trial)
                self._end(child, trial)
        views.save_trials_view(self._client, run, results, trials)
        self._add_tags(run, {DESCRIPTION: views.introduce(run, results)})

    def _create(self, record: RunRecord, tags: dict[str, str], after: int = 0) -> Run:
        """MLflow shows the time from a run's start to its end, so the start is set back by its duration."""
        start = max(round(1000 * (time.time() - record.seconds)), after + 1)
        tags = record.tags | tags | {_WRITER: self._writer}
        return self._client.create_run(self._experiment, start, tags, record.name)

    def _latest_start(self) -> int:
        """A run that reuses a long search must still be listed after the runs that were logged before it."""
        latest = self._client.search_runs([self._experiment], f"tags.`{RESULTS_KEY}` != ''", max_results=1)
        return latest[0].info.start_time if latest else 0

    def _end(self, run: Run, record: RunRecord) -> None:
        end = run.info.start_time + round(1000 * record.seconds)
        self._client.set_terminated(run.info.run_id, record.status, end)

    def _write(self, run: Run, record: RunRecord) -> None:
        # MLflow drops a point that it has with the same time, so writing twice does no harm.
        metrics = [Metric(name, value, run.info.start_time, step) for name, value, step in record.metrics]
        params = [Param(*item) for item in record.params.items()]
        self._client.log_batch(run.info.run_id, metrics, params, synchronous=True)

    def _add_tags(self, run: Run, tags: dict[str, str]) -> None:
        """A tag that the run has keeps its value."""
        if new := [RunTag(name, value) for name, value in tags.items() if name not in run.data.tags]:
            self._client.log_batch(run.info.run_id, tags=new, synchronous=True)

    def _log_artifacts(self, run: Run, results: RunResults) -> None:
        with tempfile.TemporaryDirectory() as folder:
            for name, text in records.describe_artifacts(results).items():
                write_text(Path(folder, name), text)
            self._client.log_artifacts(run.info.run_id, folder)

    def _search(self, condition: str) -> list[Run]:
        return self._client.search_runs([self._experiment], condition, max_results=_MOST_RUNS)
