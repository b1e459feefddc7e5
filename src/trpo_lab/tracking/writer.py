"""Copies run folders into one MLflow experiment. Cut short anywhere and repeated, it sends no point twice."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from trpo_lab.envs.trial import FIRST_STEPS
from trpo_lab.tracking import mean_curves
from trpo_lab.tracking import store as tags
from trpo_lab.tracking.agreement import DONE, content_of, is_copy_of_folder, one_for_each_identity, status_of
from trpo_lab.tracking.backend import Point, Run
from trpo_lab.tracking.fingerprint import hash_of
from trpo_lab.tracking.names import split_tag
from trpo_lab.tracking.notes import Notes
from trpo_lab.tracking.parents import Parents, parameters
from trpo_lab.tracking.records import PlannedRun, SweepRecord
from trpo_lab.tracking.run_folder import (
    DESCRIPTION,
    POLICY,
    RESULT,
    Points,
    Record,
    Result,
    RunFolder,
    is_repeatable,
    repeatable_points,
)
from trpo_lab.tracking.store import Store


@dataclass
class _Remote:
    """What the store holds of one run."""

    run_id: str
    configuration: str
    parent: str | None
    status: str
    iterations_sent: int | None = None
    """None until this writer has looked at the run."""
    last_sent: Record | None = None
    found: Points = field(default_factory=dict)
    """The points that were there when it looked."""
    final: float | None = None
    has_note: bool = False
    unchecked: Run | None = None
    """A run that was done before this writer came, until it has been compared with its folder."""


class Writer:
    """It trusts its own view of the store: make a new one after an error, or after another has written."""

    def __init__(self, store: Store, experiment: str, sweep_runs: dict[str, str] | None = None) -> None:
        """`sweep_runs` says by identity which MLflow run will hold the report. `send_sweep` adds to it."""
        self._sweep_runs = {} if sweep_runs is None else sweep_runs
        self._store, self._backend = store, store.backend
        found = store.experiment(experiment, create=True)
        assert found is not None
        self._experiment = found.id
        self._notes = Notes(store, self._experiment)
        self._parents = Parents(store, self._experiment)
        self._runs: dict[str, _Remote] = {}
        runs = store.backend.search([self._experiment], {tags.KIND: "run"}, deleted_too=True)
        gone = [run for run in runs if run.is_deleted]
        self._deleted = {run.tags[tags.IDENTITY]: run.id for run in gone}
        active = [run for run in runs if not run.is_deleted]
        for identity, run in one_for_each_identity(store, active).items():
            labels, status = run.tags, status_of(run)
            remote = _Remote(run.id, labels[tags.CONFIGURATION], labels.get(tags.PARENT), status)
            remote.final = run.metrics.get("eval/return")
            remote.has_note = tags.NOTE in labels
            remote.unchecked = run if status in DONE else None
            self._runs[identity] = remote

    def deleted(self, identity: str) -> str | None:
        """The MLflow id of the run, if the user deleted it."""
        return None if identity in self._runs else self._deleted.get(identity)

    def send_run(self, planned: PlannedRun) -> None:
        folder = self._store.workspace.folder(planned.identity)
        if self.deleted(planned.identity):
            return
        result = folder.result()  # before the records, which are complete once it exists
        remote = self._runs.get(planned.identity)
        if remote and remote.status in DONE:
            if self._still_stands(remote, folder, result):
                return
            self._retire(planned.identity)
            remote = None
        records = _unsent(folder, remote)
        if not records and result.status == "unfinished":
            return
        if remote and remote.iterations_sent is None:
            remote.found = self._store.points(remote.run_id)
        if remote and _contradict(
            remote.found, records, is_whole=result.is_done and not remote.iterations_sent
        ):
            self._retire(planned.identity)
            remote, records = None, folder.records()
        outcome: dict[str, str] = {} if result.status == "unfinished" else {tags.OUTCOME: result.status}
        outcome |= {tags.CONTENT: content_of(folder)} if result.is_done else {}
        if remote is None:
            remote = self._runs[planned.identity] = self._create(planned, folder, outcome)
            outcome = {}
        elif remote.iterations_sent is None:
            self._backend.reopen_run(remote.run_id)

        params = {} if remote.iterations_sent else parameters({**planned.settings, "seed": planned.seed})
        if result.status != "unfinished":
            # Before the points, because MLflow reads the whole run to learn where its artifacts go.
            self._send_files(remote, folder)
        if not remote.has_note:
            outcome[tags.NOTE] = self._notes.of_seed(remote.run_id, self._sweep_runs.get(planned.identity))
        self._store.log(remote.run_id, _metrics(records, remote.found), params, outcome)
        remote.has_note = True
        remote.last_sent = records[-1] if records else remote.last_sent
        remote.iterations_sent = (remote.iterations_sent or 0) + len(records)
        if result.status != "unfinished":
            ended = remote.last_sent["time"] if remote.last_sent else None
            self._backend.end_run(
                remote.run_id, "FINISHED" if result.status == "finished" else "FAILED", ended
            )
            remote.status, remote.final, remote.found = result.status, result.final, {}
            remote.iterations_sent = remote.last_sent = None

    def send_sweep(self, record: SweepRecord) -> None:
        run = self._store.sweep_run(self._experiment, record.id)
        labels = {tags.KIND: "sweep", tags.SWEEP: record.id, "command": record.command[:5000]}
        run_id = run.id if run else self._backend.create_run(self._experiment, f"report {record.id}", labels)
        self._backend.upload(run_id, {tags.SWEEP_FILE: json.dumps(record.to_json()).encode()})
        self._backend.end_run(run_id)
        self._sweep_runs |= {run.identity: run_id for run in record.runs}

    def summarise(self, planned: list[PlannedRun]) -> None:
        """Bring the across-seed curves of these runs' configurations up to date."""
        members = defaultdict(list)
        for remote in self._runs.values():
            members[remote.configuration].append(remote)
        logged = {
            self._runs[run.identity].configuration: run for run in planned if run.identity in self._runs
        }
        for configuration, example in logged.items():
            children = members[configuration]
            finals = {child.run_id: child.final for child in children if child.status == "finished"}
            diverged = sum(child.status == "diverged" for child in children)
            with self._backend.batch():
                parent = self._parents.summarise(configuration, example, finals, diverged)
                for child in children:
                    if child.parent != parent:
                        self._store.tag(child.run_id, tags.PARENT, parent)
                        child.parent = parent
                self._parents.drop_superseded(configuration)

    def show_mean_curves(self, record: SweepRecord) -> None:
        """After `summarise`."""
        shown = [run.identity for run in record.runs if run.labels.get("phase") != "tuning"]
        parents = {remote.parent for name in shown if (remote := self._runs.get(name)) and remote.parent}
        if parents:
            self._backend.tag_experiment(self._experiment, mean_curves.TAG, mean_curves.view(sorted(parents)))

    def _still_stands(self, remote: _Remote, folder: RunFolder, result: Result) -> bool:
        """Whether a run that is done in the store may stay, now that its folder may hold another attempt."""
        if remote.unchecked is None or is_copy_of_folder(self._store, remote.unchecked):
            return True
        if result.status == "failed":
            return not self._store.is_embedded  # on a server it may be a colleague's result
        records = folder.records()
        if not records:
            return True
        remote.found = remote.found or self._store.points(remote.run_id)
        if not result.is_done:
            return not _contradict(remote.found, records, is_whole=False)
        stored = {at: value for at, value in remote.found.items() if is_repeatable(at[1])}
        if remote.status != result.status or stored != repeatable_points(records):
            return False
        # The same numbers again: the run keeps its id, which people cite.
        self._send_files(remote, folder)
        self._store.tag(remote.run_id, tags.CONTENT, content_of(folder))
        remote.unchecked, remote.found = None, {}
        return True

    def _send_files(self, remote: _Remote, folder: RunFolder) -> None:
        paths = [folder.path / name for name in (DESCRIPTION, POLICY, RESULT)]
        self._backend.upload(remote.run_id, {path.name: path.read_bytes() for path in paths if path.exists()})

    def _create(self, planned: PlannedRun, folder: RunFolder, outcome: dict[str, str]) -> _Remote:
        description = folder.description()
        configuration = description["configuration"]
        parent = self._parents.of(configuration, planned)
        plan: dict[str, Any] = {
            name: getattr(planned, name) for name in ("seed", "settings", "floor", "reference", "overrides")
        }
        labels = {
            tags.KIND: "run",
            tags.IDENTITY: planned.identity,
            tags.CONFIGURATION: configuration,
            tags.CODE: hash_of(code := description["code"]),
            **({tags.BEHAVIOUR: code[FIRST_STEPS]} if FIRST_STEPS in code else {}),
            **split_tag(tags.PLAN, json.dumps(plan)),
            tags.PARENT: parent,
            **outcome,
        }
        name = f"seed={planned.seed} {planned.name}"  # the UI cuts off the end
        run_id = self._backend.create_run(self._experiment, name, labels, description["started"])
        return _Remote(run_id, configuration, parent, "unfinished")

    def _retire(self, identity: str) -> None:
        """The folder holds an attempt with other numbers. Points cannot be removed, so the old one goes."""
        remote = self._runs.pop(identity)
        self._backend.end_run(remote.run_id, "KILLED")
        self._store.tag(remote.run_id, tags.KIND, "superseded")
        self._backend.delete_run(remote.run_id)


def end_abandoned_runs(store: Store) -> None:
    """Mark as killed every RUNNING run of this working directory that no process is training."""
    experiments = [experiment.id for experiment in store.experiments()]
    for run in store.backend.search(experiments, {}, only_running=True):
        kind = run.tags.get(tags.KIND)
        if kind == "run":
            folder = store.workspace.folder(run.tags[tags.IDENTITY])
            if (store.is_embedded or folder.path.exists()) and not folder.is_claimed():
                store.backend.end_run(run.id, "KILLED")
        elif kind == "configuration":
            store.backend.end_run(run.id)
        elif kind == "sweep" and store.workspace.sweep_path(run.tags[tags.SWEEP]).exists():
            store.backend.end_run(run.id, "KILLED")


def _unsent(folder: RunFolder, remote: _Remote | None) -> list[Record]:
    """All the records, if the run has gone back on some that were sent: the store is then read again."""
    if remote and remote.iterations_sent:
        records = folder.records(remote.iterations_sent - 1)
        if records[:1] == [remote.last_sent]:
            return records[1:]
        remote.iterations_sent = None
    return folder.records()


def _contradict(found: Points, records: list[Record], is_whole: bool) -> bool:
    """`is_whole`: these are all the records that there will be, so the store may hold no other point."""
    if not found:
        return False
    ours = repeatable_points(records)
    shared = {at for at in found if is_repeatable(at[1])} if is_whole else found.keys() & ours.keys()
    return any(ours.get(at) != found[at] for at in shared)


def _metrics(records: list[Record], found: Points) -> list[Point]:
    """Newest first, which spares MLflow from replacing each metric's latest value at every point."""
    return [
        (name, value, record["time"], record["step"])
        for record in reversed(records)
        for name, value in record["metrics"].items()
        if (record["step"], name) not in found
    ]
