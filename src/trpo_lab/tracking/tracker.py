"""Sends run folders to MLflow from a thread, so that a slow or absent store never holds training back."""

import threading
import time
import uuid
from collections.abc import Callable, Iterable
from dataclasses import replace

from filelock import FileLock

from trpo_lab.errors import SweepFailed, UserError
from trpo_lab.tracking.backend import Rejection
from trpo_lab.tracking.database import damage_behind, may_refuse
from trpo_lab.tracking.records import PlannedRun, SweepRecord
from trpo_lab.tracking.runs_page import RunsPage, server_of
from trpo_lab.tracking.secrets import explain
from trpo_lab.tracking.store import Store
from trpo_lab.tracking.workspace import Workspace
from trpo_lab.tracking.writer import Writer, end_abandoned_runs

# A call to MLflow's client costs as much as 150 points. So a run that is still training is sent only now
# and then, and such runs take turns, which bounds that cost however many there are.
_LIVE_SECONDS = 15.0
_BETWEEN_LIVE_SECONDS = 3.0
_RETRY_SECONDS = 1.0
_GATHER_SECONDS = 0.5
"""Runs that end close together share a transaction, unless the command is waiting for them."""
_BATCH_SECONDS = 0.25
_TURN_SECONDS = 5.0
_CLOSE_SECONDS = 5.0
_OPENING_SECONDS = 20.0
THREAD_NAME = "tracker"
PATIENCE_SECONDS = 30.0
"""How long a store may keep failing, once training is over, before the command gives up on it."""


class Tracker:
    def __init__(self, workspace: Workspace, experiment: str, say: Callable[[str], None]) -> None:
        self._workspace, self._say = workspace, say
        self.experiment = experiment
        """Its name at the last flush: it can be renamed in the UI meanwhile."""
        self.address: str | None = None
        """Of its mean curves at the last flush, if the store is a server."""
        self._sweep_sent: SweepRecord | None = None
        self._sweep_runs: dict[str, str] = {}
        self.has_answered = threading.Event()
        self._rejected_once: set[str] = set()
        self._rejected: dict[str, str] = {}
        self._token = uuid.uuid4().hex
        self._changed = threading.Condition()
        self._due: dict[str, PlannedRun] = {}
        self._live: dict[str, tuple[float, PlannedRun]] = {}
        """With the time of each one's first unsent change, oldest first."""
        self._next_live = 0.0
        self._sweeps: dict[str, SweepRecord] = {}
        self._to_summarise: list[PlannedRun] | None = None
        self._is_busy, self._is_closed = True, False
        self._store: Store | None = None
        self._writer: Writer | None = None
        self._refusal: UserError | None = None
        self._failure: tuple[float, str] | None = None
        self._reported_deleted: set[str] = set()
        self._thread = threading.Thread(target=self._work, name=THREAD_NAME, daemon=True)
        self._thread.start()

    def send(self, runs: Iterable[PlannedRun], live: bool = False) -> None:
        """Note that these runs' folders have changed."""
        with self._changed:
            for run in runs:
                if live:
                    self._live.setdefault(run.identity, (time.monotonic(), run))
                else:
                    self._live.pop(run.identity, None)
                    self._due[run.identity] = run
            if not live:
                self._changed.notify_all()

    def send_sweep(self, record: SweepRecord) -> None:
        with self._changed:
            self._sweeps[record.id] = replace(record, runs=list(record.runs))
            self._changed.notify_all()

    def check_experiment(self) -> None:
        """Before training: raise if the experiment is deleted or the store damaged. An absent store passes.

        It waits for the store only if that is a server, or mlflow.db gives cause.
        """
        if self._workspace.remote_uri() or may_refuse(self._workspace, self.experiment):
            self.has_answered.wait(_OPENING_SECONDS)
        self.check()

    def check(self) -> None:
        """Raise what the store has refused for good."""
        if self._refusal:
            raise self._refusal

    def flush(self, runs: list[PlannedRun]) -> None:
        """Return once the store holds these runs and their across-seed curves."""
        started = time.monotonic()
        with self._changed:
            self.send(runs)
            self._to_summarise = runs
            while self._is_busy or self._to_summarise is not None:
                self.check()
                if self._failure and time.monotonic() - max(started, self._failure[0]) > PATIENCE_SECONDS:
                    raise SweepFailed(
                        f"MLflow cannot be written to: {self._failure[1]}\n"
                        "Every result is safe in its run folder. Repeat the command, or run `trpo-lab sync`."
                    )
                self._changed.wait(0.5)
        if rejected := [run for run in runs if run.identity in self._rejected]:
            raise SweepFailed(
                f"MLflow rejects {len(rejected)} of these runs, and holds the others. The first is "
                f"{rejected[0].identity}: {self._rejected[rejected[0].identity]}\n"
                "Every result is safe in its run folder."
            )

    def close(self) -> None:
        """Stop sending, and leave no run RUNNING if the store answers in time."""
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()
        self._thread.join(_CLOSE_SECONDS)

    def _work(self) -> None:
        is_last = False
        while not is_last:
            is_last = self._is_closed
            try:
                self._take_turn(is_last)
                self._failure = None
            except Exception as error:  # whatever the network, the database or the disk can raise
                self._refusal = error if isinstance(error, UserError) else damage_behind(error)
                if self._refusal:
                    return
                self._note_failure(error)
            finally:
                self.has_answered.set()
            with self._changed:
                self._is_busy = self._failure is not None
                self._changed.notify_all()
                if self._failure:
                    self._changed.wait_for(lambda: self._is_closed, _RETRY_SECONDS)
                elif not self._has_work():
                    self._wait_for_work()
                self._is_busy = True

    def _note_failure(self, error: Exception) -> None:
        self._store, self._writer, reason = None, None, explain(error)
        if not self._failure and not self._is_closed:
            self._say(f"MLflow cannot be written to; training goes on, and it will be tried again. {reason}")
        self._failure = (self._failure[0] if self._failure else time.monotonic(), reason)

    def _wait_for_work(self) -> None:
        while not (self._is_closed or self._has_work()):
            self._changed.wait(1.0)
            self._promote_live()
        self._changed.wait_for(lambda: self._is_closed or self._to_summarise is not None, _GATHER_SECONDS)

    def _has_work(self) -> bool:
        return bool(self._sweeps or self._due or self._to_summarise is not None)

    def _promote_live(self) -> None:
        """Give the run that has waited longest its turn, if the time has come."""
        if self._live:
            now, (since, run) = time.monotonic(), next(iter(self._live.values()))
            if now >= max(since + _LIVE_SECONDS, self._next_live):
                self._next_live = now + _BETWEEN_LIVE_SECONDS
                self.send([run])

    def _take_turn(self, is_last: bool) -> None:
        """Sweeps in one folder write in turns, and each looks again after another's turn."""
        store = self._store = self._store or Store(self._workspace, create=True)
        last_writer = self._workspace.output / ".tracker"
        with FileLock(self._workspace.output / ".tracker.lock"):
            if is_last or self._writer is None:
                end_abandoned_runs(store)
            if is_last:
                return
            if self._writer is None or not last_writer.exists() or last_writer.read_text() != self._token:
                last_writer.write_text(self._token)
                self._follow_rename(store)
                self._writer = Writer(store, self.experiment, self._sweep_runs)
            self.has_answered.set()
            self._send(store, self._writer)

    def _follow_rename(self, store: Store) -> None:
        if self._sweep_sent:
            self.experiment = store.experiment_of(replace(self._sweep_sent, experiment=self.experiment))

    def _send(self, store: Store, writer: Writer) -> None:
        for record in list(self._sweeps.values()):
            writer.send_sweep(record)
            self._sweep_sent = record
            with self._changed:
                if self._sweeps[record.id] is record:
                    del self._sweeps[record.id]
        ends = time.monotonic() + _TURN_SECONDS
        while self._due:
            if self._is_closed or time.monotonic() > ends:
                return
            if not self._send_batch(store, writer):
                self._writer = None
                return
            self._failure = None
        with self._changed:
            runs = None if self._sweeps or self._due else self._to_summarise
        if runs is not None:
            writer.summarise([run for run in runs if run.identity not in self._rejected])
            if self._sweep_sent:
                writer.show_mean_curves(self._sweep_sent)
            self._follow_rename(store)
            if server_of(store.uri) and (experiment := store.backend.experiment(self.experiment)):
                self.address = RunsPage.of(store.uri, experiment.id).landing(experiment)
            self._report_deleted({run_id for run in runs if (run_id := writer.deleted(run.identity))})
            self._to_summarise = None

    def _send_batch(self, store: Store, writer: Writer) -> bool:
        """False if MLflow rejects a run, after which the writer's view cannot be trusted."""
        taken, ends = [], time.monotonic() + _BATCH_SECONDS
        try:
            with store.backend.batch():
                while self._due and not self._is_closed and time.monotonic() < ends:
                    with self._changed:
                        taken.append(run := self._due.pop(next(iter(self._due))))
                    if run.identity not in self._rejected:
                        writer.send_run(run)
        except Exception as error:
            self.send(taken)  # the whole batch may have been undone
            if not isinstance(error, Rejection):
                raise
            # The first may only mean that it has just been deleted in the UI, which a new writer will see.
            if run.identity in self._rejected_once:
                self._rejected[run.identity] = explain(error)
            self._rejected_once.add(run.identity)
            return False
        return True

    def _report_deleted(self, run_ids: set[str]) -> None:
        if new := sorted(run_ids - self._reported_deleted):
            self._reported_deleted |= run_ids
            self._say(
                f"{len(new)} of these runs were deleted in MLflow, and reports leave them out. "
                f"To bring them back, restore them in the UI (State: Deleted); the first is {new[0]}."
            )
