"""Logging a pipeline run once. An interrupted attempt is taken up where it stopped."""

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, Run

from foldwise.core.params import Params
from foldwise.project import paths
from foldwise.tracking.records import Record, describe_dataset, describe_run, describe_trials

_KEY, _WRITER, _PARENT = "foldwise.results", "foldwise.writer", "mlflow.parentRunId"
_ENDED = ("FINISHED", "FAILED")
_MOST_RUNS = 50_000


class RunLog:
    def __init__(self, client: MlflowClient, experiment: str, writer: str) -> None:
        self._client, self._experiment, self._writer = client, experiment, writer

    def close_abandoned(self) -> None:
        """A project logs one run at a time, so any that it has left RUNNING was interrupted."""
        for run in self._search(f"attributes.status = 'RUNNING' and tags.`{_WRITER}` = '{self._writer}'"):
            self._client.set_terminated(run.info.run_id, "KILLED")

    def log(self, key: str, params: Params) -> Run:
        """The parent run with its trials and files. It stays RUNNING until `finish`."""
        client, record = self._client, describe_run(params, key)
        parent = next(iter(self._search(f"tags.`{_KEY}` = '{key}'")), None)
        if parent is None or parent.info.status not in _ENDED:
            earlier = self._search(f"tags.`{_PARENT}` = '{parent.info.run_id}'") if parent else []
            parent = self._write(record, parent, {_KEY: key})
            client.log_inputs(parent.info.run_id, [describe_dataset(params, record.tags["data.sha256"])])
            self._log_trials(parent, params, {run.data.tags["trial"]: run for run in earlier})
        elif "dvc.experiment" in record.tags.keys() - parent.data.tags.keys():
            client.set_tag(parent.info.run_id, "dvc.experiment", record.tags["dvc.experiment"])
        for file in (paths.REPORT, paths.METRICS, paths.LEADERBOARD, paths.IMPORTANCE, paths.CHECKS):
            client.log_artifact(parent.info.run_id, str(file))
        client.log_artifacts(parent.info.run_id, str(paths.CHARTS), "charts")
        return parent

    def finish(self, parent: Run) -> None:
        if parent.info.status not in _ENDED:
            self._client.set_terminated(parent.info.run_id)

    def _log_trials(self, parent: Run, params: Params, earlier: dict[str, Run]) -> None:
        for record in describe_trials(params):
            run = earlier.get(record.name)
            if run is None or run.info.status not in _ENDED:
                run = self._write(record, run, {_PARENT: parent.info.run_id, "trial": record.name})
                self._client.set_terminated(run.info.run_id, record.status)

    def _write(self, record: Record, run: Run | None, tags: dict[str, str]) -> Run:
        if run is None:
            tags = record.tags | tags | {_WRITER: self._writer}
            run = self._client.create_run(self._experiment, tags=tags, run_name=record.name)
        # MLflow drops a point that it has with the same time, so writing twice does no harm.
        metrics = [Metric(name, value, run.info.start_time, step) for name, value, step in record.metrics]
        self._client.log_batch(run.info.run_id, metrics, [Param(*item) for item in record.params.items()])
        return run

    def _search(self, condition: str) -> list[Run]:
        return self._client.search_runs([self._experiment], condition, max_results=_MOST_RUNS)
