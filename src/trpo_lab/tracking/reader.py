"""Reading results back from MLflow, by one path whether it is local or remote."""

import json
from pathlib import Path

from mlflow.entities import Run

from trpo_lab.errors import UserError, nearest
from trpo_lab.tracking import store as tags
from trpo_lab.tracking.records import Status, SweepRecord, TrackedRun
from trpo_lab.tracking.store import Store, having, plain_errors
from trpo_lab.tracking.workspace import Workspace


class Reader:
    @plain_errors()
    def __init__(self, uri: str | None = None) -> None:
        self._store = Store(Workspace(), uri)

    @plain_errors()
    def experiments(self) -> list[str]:
        """Those that hold a sweep, the most recently used last."""
        names = {experiment.experiment_id: experiment.name for experiment in self._store.experiments()}
        sweeps = self._store.search(list(names), having(tags.KIND, "sweep"))
        return list(dict.fromkeys(names[run.info.experiment_id] for run in reversed(sweeps)))[::-1]

    @plain_errors()
    def runs(self, experiment: str) -> list[TrackedRun]:
        found = [
            _tracked(run) for run in self._store.search([self._id(experiment)], having(tags.KIND, "run"))
        ]
        # Two working directories that share a server can each have logged one identity.
        found.sort(key=lambda run: run.status in ("finished", "diverged"))
        return list({run.identity: run for run in found}.values())

    @plain_errors()
    def history(self, run_id: str, metric: str) -> tuple[list[int], list[float]]:
        points = self._store.history(run_id, metric)
        return list(points), list(points.values())

    @plain_errors()
    def sweep(self, experiment: str, sweep_id: str | None = None) -> SweepRecord:
        runs = self._store.search([self._id(experiment)], having(tags.KIND, "sweep"))
        sweeps = {run.data.tags[tags.SWEEP]: run for run in runs if run.info.status == "FINISHED"}
        if not sweeps:
            raise UserError(f"The experiment '{experiment}' holds no sweep.")
        if sweep_id is not None and sweep_id not in sweeps:
            raise UserError(
                f"The experiment '{experiment}' has no sweep '{sweep_id}'. {nearest(sweep_id, sweeps)}"
            )
        content = self._store.download(sweeps[sweep_id or max(sweeps)].info.run_id, tags.SWEEP_FILE)
        return SweepRecord.from_json(json.loads(content))

    @plain_errors()
    def save_report(self, record: SweepRecord, folder: Path) -> None:
        if run := self._store.sweep_run(self._id(record.experiment), record.id):
            self._store.client.log_artifacts(run.info.run_id, str(folder), "report")

    def _id(self, name: str) -> str:
        experiment = self._store.experiment(name)
        if experiment is None:
            raise UserError(f"MLflow has no experiment '{name}'. {nearest(name, self.experiments())}")
        return experiment.experiment_id


def status_of(run: Run) -> Status:
    if run.info.status == "FAILED":
        return "diverged" if run.data.tags.get(tags.OUTCOME) == "diverged" else "failed"
    return "finished" if run.info.status == "FINISHED" else "unfinished"


def _tracked(run: Run) -> TrackedRun:
    status, metrics, labels = status_of(run), dict(run.data.metrics), run.data.tags
    if status != "finished":
        metrics.pop("eval/return", None)  # an evaluation along the way is not the run's score
    plan = json.loads(labels[tags.PLAN])
    return TrackedRun(
        run.info.run_id, labels[tags.IDENTITY], code=labels[tags.CODE], status=status, metrics=metrics, **plan
    )
