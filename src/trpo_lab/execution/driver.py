"""Hands populations to an executor, and writes what comes back into run folders."""

import functools
import itertools
import os
import time
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from filelock import BaseFileLock

from trpo_lab.execution.continuation import OTHER_MACHINE, Shorter
from trpo_lab.execution.dependencies import edited_meanwhile
from trpo_lab.execution.display import Display
from trpo_lab.execution.grouping import populations
from trpo_lab.execution.machine import usable_cores
from trpo_lab.execution.messages import Ended, Executor, Job, Progressed, RunReport
from trpo_lab.execution.planner import Planner
from trpo_lab.tracking.provenance import provenance
from trpo_lab.tracking.records import FORMAT, PlannedRun
from trpo_lab.tracking.secrets import redact
from trpo_lab.tracking.tracker import Tracker
from trpo_lab.tracking.workspace import Workspace

_POLL_SECONDS = 0.25
_SEND_EARLY_AT = 0.7
_MOST_LOST_MACHINES = 10


@dataclass(frozen=True)
class Context:
    """What every job of one command shares."""

    workspace: Workspace
    experiment: str
    command: str
    code_folders: list[str]
    checkpoint_seconds: float
    store_diff: bool
    keep_state: bool


@dataclass
class _Claimed:
    run: PlannedRun
    lock: BaseFileLock
    continues: Shorter | None = None
    next_iteration: int | None = None
    sent_early: bool = False


@dataclass
class Tally:
    trained: int = 0
    by_others: int = 0
    """Trained meanwhile by another command in this folder."""
    failed: list[str] = field(default_factory=list)
    not_continued: Counter[str] = field(default_factory=Counter)
    """Runs whose worker refused the shorter run's state, by what there is to say of them."""


class Driver:
    def __init__(
        self,
        context: Context,
        planner: Planner,
        executor: Executor,
        tracker: Tracker,
        display: Display,
    ) -> None:
        self._context, self._configurations = context, planner.configurations
        self._present, self._shorter = planner.dependencies.present, planner.shorter
        self._executor, self._tracker, self._display = executor, tracker, display
        self._queue: deque[list[PlannedRun]] = deque()
        self._held_by_others: list[PlannedRun] = []
        self._jobs: dict[int, dict[str, _Claimed]] = {}
        self._ids = itertools.count()
        self._lost: dict[str, int] = {}
        self._errors_shown: set[str] = set()
        self._provenance = functools.cache(provenance)
        self.tally = Tally()

    def train(self, runs: list[PlannedRun], on_spare_core: Callable[[], object] | None = None) -> None:
        """`on_spare_core` is called once, if the last jobs leave a core idle."""
        self._enqueue(runs)
        cores = usable_cores()
        try:
            while self._queue or self._jobs or self._held_by_others:
                self._tracker.check()
                if not self._queue and self._executor.room():
                    waiting, self._held_by_others = self._held_by_others, []
                    self._enqueue(waiting)
                self._dispatch()
                is_spare = not self._queue and len(self._jobs) < cores
                # Until it has answered, the tracker may be importing MLflow.
                if on_spare_core and is_spare and self._tracker.has_answered.is_set():
                    on_spare_core()
                    on_spare_core = None
                for message in self._executor.poll(_POLL_SECONDS):
                    if isinstance(message, Progressed):
                        for identity, report in message.reports.items():
                            self._record(self._jobs[message.job], identity, report, message)
                    else:
                        self._end(message)
                self._display.refresh()
        finally:
            self._executor.close()
            for claimed in itertools.chain.from_iterable(job.values() for job in self._jobs.values()):
                claimed.lock.release()

    def _enqueue(self, runs: list[PlannedRun]) -> None:
        if runs:
            self._queue += populations(
                runs, self._configurations, self._executor.workers, self._executor.worker_bytes
            )

    def _dispatch(self) -> None:
        jobs: list[Job] = []
        while self._queue and len(jobs) < self._executor.room():
            claims = {run.identity: claimed for run in self._queue.popleft() if (claimed := self._claim(run))}
            if claims:
                jobs.append(self._job(claims))
        if not jobs:
            return
        self._executor.submit(jobs)
        # After the workers have been started, since gathering provenance takes a moment.
        for claimed in itertools.chain.from_iterable(self._jobs[job.id].values() for job in jobs):
            self._context.workspace.folder(claimed.run.identity).begin(self._description(claimed.run))

    def _claim(self, run: PlannedRun) -> _Claimed | None:
        folder = self._context.workspace.folder(run.identity)
        lock = folder.claim()
        if lock is None:
            self._held_by_others.append(run)
            return None
        if not folder.result().is_done:
            shorter = self._shorter(run)
            if shorter is None or shorter.obstacle:
                return _Claimed(run, lock)
            folder.take_over(shorter.folder)
            return _Claimed(run, lock, shorter)
        lock.release()
        self.tally.by_others += 1
        self._display.finish(run)
        return None

    def _job(self, claims: dict[str, _Claimed]) -> Job:
        context, shared = self._context, self._configurations[next(iter(claims))]
        job_id = next(self._ids)
        self._jobs[job_id] = claims
        sent = () if self._executor.reads_checkpoints else claims
        return Job.of(
            job_id,
            {name: self._configurations[name].spec(claimed.run.seed) for name, claimed in claims.items()},
            checkpoints={
                name: content for name in sent if (content := context.workspace.folder(name).checkpoint())
            },
            code=shared.code,
            code_folders=context.code_folders,
            checkpoint_seconds=context.checkpoint_seconds,
            keep_state=context.keep_state,
        )

    def _description(self, run: PlannedRun) -> dict[str, Any]:
        context, configuration = self._context, self._configurations[run.identity]
        return {
            "format": FORMAT,
            "configuration": configuration.hash,
            "experiment": context.experiment,
            "started": int(time.time() * 1000),
            "plan": vars(run),
            "parts": configuration.example.described_parts,
            "promise": configuration.example.promise,
            "code": configuration.code,
            "code_folders": [
                os.path.relpath(folder, context.workspace.root) for folder in context.code_folders
            ],
            "provenance": self._provenance(context.command, configuration.files, context.store_diff),
        }

    def _record(
        self, claims: dict[str, _Claimed], identity: str, report: RunReport, message: Progressed
    ) -> None:
        if identity not in claims:
            return  # a requeued job has repeated a run that it had finished
        claimed, folder = claims[identity], self._context.workspace.folder(identity)
        if claimed.next_iteration != report.records[0]["iteration"]:
            folder.keep_records(report.records[0]["iteration"])
        if claimed.continues and report.records[0]["iteration"] == 0:
            self.tally.not_continued[replace(claimed.continues, obstacle=OTHER_MACHINE).news] += 1
        folder.append(report.records)
        last = report.records[-1]
        claimed.next_iteration = last["iteration"] + 1
        # Each worker finds these for itself, so an edit between two of them would otherwise pass.
        if edited := [name for name, value in message.reads.items() if value != self._present(name)]:
            self._fail([claimed.run], edited_meanwhile(edited))
            claims.pop(identity).lock.release()
            return
        if report.status:
            scores = (record["metrics"].get("eval/return") for record in reversed(report.records))
            final = next((score for score in scores if score is not None), None)
            if report.state:
                folder.keep_state(*report.state)
            folder.finish(
                report.status,
                final if report.status == "finished" else None,
                report.policy,
                message.hardware,
                message.reads,
                report.no_state_because,
            )
            claims.pop(identity).lock.release()
            self.tally.trained += 1
            self._display.finish(claimed.run)
        else:
            if report.checkpoint:
                folder.save_checkpoint(*report.checkpoint)
            self._display.advance(claimed.run, last["step"])
        self._tracker.send(
            [claimed.run], live=not (report.status or self._nears_the_end(claimed, last["step"]))
        )

    def _nears_the_end(self, claimed: _Claimed, step: int) -> bool:
        """True once for each run of the last populations, so that little is left to send as cores idle."""
        if self._queue or claimed.sent_early or step < _SEND_EARLY_AT * claimed.run.budget:
            return False
        claimed.sent_early = True
        return True

    def _end(self, message: Ended) -> None:
        claims = self._jobs.pop(message.job)
        runs = [claimed.run for claimed in claims.values()]
        if message.may_resume:
            self._lost |= {run.identity: self._lost.get(run.identity, 0) + 1 for run in runs}
        if runs and message.may_resume and self._lost[runs[0].identity] <= _MOST_LOST_MACHINES:
            self._display.say(f"{message.error} Its {len(runs)} runs will resume.")
            self._queue.appendleft(runs)
        elif message.may_be_one_run and len(runs) > 1:
            # Halving finds the run at fault, and lets its neighbours finish.
            self._queue.extendleft([runs[: len(runs) // 2], runs[len(runs) // 2 :]])
        elif runs:
            self._fail(runs, redact(message.error or "The worker gave no result."))
        for claimed in claims.values():
            claimed.lock.release()

    def _fail(self, runs: list[PlannedRun], error: str) -> None:
        for run in runs:
            self._context.workspace.folder(run.identity).fail(error)
            self.tally.failed.append(run.identity)
            self._display.finish(run)
        self._tracker.send(runs)
        shown = error.strip().splitlines()[-1] if error in self._errors_shown else error.strip()
        self._errors_shown.add(error)
        seeds = ", ".join(str(seed) for seed in sorted({run.seed for run in runs}))
        self._display.say(f"Failed: {runs[0].name}, seed {seeds}. {shown}")
