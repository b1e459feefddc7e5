"""Reading results back from MLflow, by one path whether it is local or remote."""

import json
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from trpo_lab.errors import SweepFailed, UserError, nearest
from trpo_lab.tracking import store as tags
from trpo_lab.tracking.agreement import DONE, is_copy_of_folder, one_for_each_identity, status_of
from trpo_lab.tracking.backend import Run
from trpo_lab.tracking.names import joined_tag
from trpo_lab.tracking.notes import Notes
from trpo_lab.tracking.records import PlannedRun, SweepRecord, TrackedRun
from trpo_lab.tracking.run_folder import DESCRIPTION
from trpo_lab.tracking.runs_page import RunsPage
from trpo_lab.tracking.store import Store, latest_metrics, plain_errors
from trpo_lab.tracking.tracker import Tracker
from trpo_lab.tracking.workspace import Workspace


class Reader:
    @plain_errors()
    def __init__(self, uri: str | None = None) -> None:
        self._store, self._is_own_store = Store(Workspace(), uri), uri is None

    @plain_errors()
    def experiments(self) -> list[str]:
        """Those that hold a sweep, the most recently used last."""
        return [experiment.name for experiment in self._store.sweep_experiments()]

    @plain_errors()
    def runs(self, experiment: str) -> list[TrackedRun]:
        """As their folders have them, if those are here: a run can have been trained again since."""
        found = self._runs(experiment)
        if outdated := self._outdated(experiment, found):
            tracker = Tracker(self._store.workspace, experiment, partial(print, file=sys.stderr))
            try:
                tracker.flush(outdated)
            except SweepFailed:
                # One that was cut short is shown as missing, but an earlier result must not be shown at all.
                if any(status_of(found[run.identity]) in DONE for run in outdated):
                    raise
            finally:
                tracker.close()
            found = self._runs(experiment)
        return [_tracked(run) for run in found.values()]

    @plain_errors()
    def history(self, run_id: str, metric: str) -> tuple[list[int], list[float]]:
        points = self._store.history(run_id, metric)
        return list(points), list(points.values())

    @plain_errors()
    def sweep(self, experiment: str, sweep_id: str | None = None) -> SweepRecord:
        runs = self._store.backend.search([self._id(experiment)], {tags.KIND: "sweep"})
        sweeps = {run.tags[tags.SWEEP]: run for run in runs if run.status == "FINISHED"}
        if not sweeps:
            raise UserError(f"The experiment '{experiment}' holds no sweep.")
        if sweep_id is not None and sweep_id not in sweeps:
            raise UserError(
                f"The experiment '{experiment}' has no sweep '{sweep_id}'. {nearest(sweep_id, sweeps)}"
            )
        run = sweeps[sweep_id or max(sweeps)]
        if tags.SWEEP_FILE not in self._store.backend.files(run.id):
            raise self._lost_plan(experiment, run)
        record = SweepRecord.from_json(json.loads(self._store.backend.download(run.id, tags.SWEEP_FILE)))
        return replace(record, experiment=experiment)  # it may have been renamed since

    @plain_errors()
    def save_report(self, record: SweepRecord, folder: Path) -> None:
        if run := self._store.sweep_run(self._id(record.experiment), record.id):
            self._store.backend.upload_folder(run.id, folder, "report")
            Notes(self._store, run.experiment_id).link_report(record, run.id)

    @plain_errors()
    def provenance(self, run_id: str) -> dict[str, Any]:
        """Empty if the run's files are gone."""
        if DESCRIPTION not in self._store.backend.files(run_id):
            return {}
        return dict(json.loads(self._store.backend.download(run_id, DESCRIPTION))["provenance"])

    @plain_errors()
    def runs_page(self, experiment: str) -> RunsPage:
        return RunsPage.of(self._store.uri, self._id(experiment))

    def _runs(self, experiment: str) -> dict[str, Run]:
        runs = self._store.backend.search([self._id(experiment)], {tags.KIND: "run"})
        return one_for_each_identity(self._store, runs)

    def _outdated(self, experiment: str, found: dict[str, Run]) -> list[PlannedRun]:
        store, workspace = self._store, self._store.workspace
        if not self._is_own_store:
            return []
        folders = [workspace.folder(name) for name, run in found.items() if not is_copy_of_folder(store, run)]
        done = {folder.identity for folder in folders if folder.result().is_done}
        if done and not store.is_embedded:
            # A colleague's experiment is only read.
            ours = [record for record in workspace.sweeps() if store.experiment_of(record) == experiment]
            done &= {run.identity for record in ours for run in record.runs}
        return [PlannedRun(name, **_plan(found[name])) for name in sorted(done)]

    def _lost_plan(self, experiment: str, run: Run) -> UserError:
        sweep_id = run.tags[tags.SWEEP]
        place = self._store.workspace.artifacts if self._store.is_embedded else "MLflow's artifacts"
        lost = f"The plan of the sweep {sweep_id} is gone from {place}, and its report needs it."
        if self._store.workspace.sweep_path(sweep_id).exists():
            return UserError(f"{lost} `trpo-lab sync` puts it back.")
        return UserError(
            f"{lost} If multirun/ was deleted or moved, put it back, or train again with:\n"
            f"{run.tags['command']}\nThe curves are still in MLflow: trpo_lab.load({experiment!r})."
        )

    def _id(self, name: str) -> str:
        experiment = self._store.experiment(name)
        if experiment is None:
            raise UserError(f"MLflow has no experiment '{name}'. {nearest(name, self.experiments())}")
        return experiment.id


def _plan(run: Run) -> dict[str, Any]:
    return dict(json.loads(joined_tag(tags.PLAN, run.tags)))


def _tracked(run: Run) -> TrackedRun:
    status, metrics, labels = status_of(run), latest_metrics(run), run.tags
    if status != "finished":
        metrics.pop("eval/return", None)  # an evaluation along the way is not the run's score
    plan = _plan(run)
    plan |= {"behaviour": labels.get(tags.BEHAVIOUR), "configuration": labels.get(tags.CONFIGURATION)}
    return TrackedRun(
        run.id, labels[tags.IDENTITY], code=labels[tags.CODE], status=status, metrics=metrics, **plan
    )
