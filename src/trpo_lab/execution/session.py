"""One command's sweep: plan its runs, train those that are missing, and see them into MLflow."""

import shlex
import shutil
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, Self

from trpo_lab.config.limits import MAX_RUNS
from trpo_lab.config.schema import Execution
from trpo_lab.errors import SweepFailed, UserError
from trpo_lab.execution.dependencies import spelled
from trpo_lab.execution.display import Display, duration
from trpo_lab.execution.driver import Context, Driver
from trpo_lab.execution.executors import check_executor, start_executor
from trpo_lab.execution.machine import allow_many_open_files, usable_cores
from trpo_lab.execution.planner import Composer, Planner
from trpo_lab.execution.program import Command
from trpo_lab.tracking.records import PlannedRun, Status, SweepRecord
from trpo_lab.tracking.run_folder import RunFolder
from trpo_lab.tracking.secrets import redact
from trpo_lab.tracking.tracker import Tracker
from trpo_lab.tracking.workspace import Workspace
from trpo_lab.wording import counted

_MOST_ROWS = 200


@dataclass(frozen=True)
class Outcome:
    status: Status
    final: float | None
    folder: RunFolder


class Session:
    def __init__(
        self,
        compose: Composer,
        execution: Execution,
        command: str,
        code_folders: Sequence[str] = (),
        report_modules: Sequence[str] = (),
    ) -> None:
        """`report_modules` are slow to import, which is done beside the last runs if a core is idle."""
        check_executor(execution)
        self._planner, self._execution, self._display = Planner(compose), execution, Display()
        experiment, self._workspace = execution.experiment or "trpo-lab", Workspace()
        self.record = SweepRecord.new(experiment, redact(command))
        self._context = Context(
            self._workspace,
            experiment,
            self.record.command,
            list(code_folders),
            execution.checkpoint_seconds,
            execution.store_diff,
            execution.keep_state,
        )
        self._report_modules = report_modules if execution.report else ()
        self._tracker: Tracker | None = None
        self._failed: list[str] = []
        self._noticed: set[str] = set()
        self.dry_run, self.say = execution.dry_run, self._display.say

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._planner.dependencies.close()
        if self._tracker:
            self._tracker.close()

    def plan(
        self,
        overrides: Mapping[str, Any],
        seeds: Sequence[int] | None = None,
        labels: Mapping[str, Any] | None = None,
        command: Command | None = None,
    ) -> list[PlannedRun]:
        """Validate one configuration and name its runs. Nothing is trained."""
        runs = self._planner.plan(overrides, seeds, labels, command)
        check_run_count(len(self._planner.configurations))
        return runs

    def preview(self, runs: Sequence[PlannedRun]) -> None:
        self._notice_unread(runs)
        distinct = _distinct(runs)
        missing = self._missing(distinct)
        seeds = defaultdict(list)
        for run in distinct:
            seeds[_row_name(run)].append(run.seed)
        shown = list(seeds.items())[:_MOST_ROWS]
        rows = [[name, str(len(each)), _spell(list(dict.fromkeys(each)))] for name, each in shown]
        rows += [[f"and {len(seeds) - _MOST_ROWS} more", "", ""]] if len(seeds) > _MOST_ROWS else []
        self._display.table("Runs", ["Configuration", "Runs", "Seeds"], rows)
        workers = max(1, min(self._workers(), len(missing)))
        seconds = sum(self._seconds(missing).values()) / workers
        self.say(
            f"{len(distinct)} runs: {len(distinct) - len(missing)} done already, {len(missing)} to train, "
            f"in roughly {duration(seconds)} on {counted(workers, 'worker')}."
        )
        self._explain_retraining(missing)

    def train(self, runs: Sequence[PlannedRun]) -> None:
        """Returns once MLflow holds every one of them."""
        self._notice_unread(runs)
        distinct = _distinct(runs)
        missing = self._missing(distinct)
        reused = len(distinct) - len(missing)
        self.say(f"{counted(len(distinct), 'run')}: {reused} reused, {len(missing)} to train.")
        self._explain_retraining(missing)
        self.record.runs += runs
        tracker = self._save_record()
        to_train = {run.identity for run in missing}
        tracker.send(run for run in distinct if run.identity not in to_train)
        if missing:
            self._drive(missing, tracker)
        tracker.flush(distinct)
        self.record.experiment = tracker.experiment

    def outcome(self, run: PlannedRun) -> Outcome:
        folder = self._workspace.folder(run.identity)
        result = folder.result()
        return Outcome(result.status, result.final, folder)

    def score(self, runs: Sequence[PlannedRun]) -> float:
        """The mean final return, for a sweeper to maximise. A run with no score counts as the floor."""
        scores = [(self.outcome(run).final, run.floor) for run in runs]
        return sum(next(x for x in (*pair, -float("inf")) if x is not None) for pair in scores) / len(scores)

    def conclude(self, report: Callable[[SweepRecord], None]) -> None:
        if self.dry_run:
            return
        if self.record.study is not None:
            self._save_record().flush([])
        if self._execution.report:
            report(self.record)
        self.say(f"MLflow UI: {(self._tracker and self._tracker.address) or ui_command()}")
        if self._failed:
            raise SweepFailed(
                f"{counted(len(self._failed), 'run')} failed. `trpo-lab status` lists the causes, "
                "and the same command tries them again."
            )

    def _save_record(self) -> Tracker:
        if self._tracker is None:
            self._tracker = Tracker(self._workspace, self.record.experiment, self.say)
            self._tracker.check_experiment()
        self._workspace.save_sweep(self.record)
        self._tracker.send_sweep(self.record)
        return self._tracker

    def _drive(self, runs: list[PlannedRun], tracker: Tracker) -> None:
        self._planner.dependencies.close()
        allow_many_open_files()
        configurations, started = self._planner.configurations, time.monotonic()
        executor = start_executor(
            self._execution, self._workspace, [configurations[run.identity] for run in runs]
        )
        driver = Driver(self._context, self._planner, executor, tracker, self._display)
        # An import that fails there fails again, in the open, when the report needs it.
        with ThreadPoolExecutor(1) as importer, self._display.training(self._seconds(runs)):
            driver.train(
                runs, lambda: [importer.submit(import_module, each) for each in self._report_modules]
            )
            seconds = time.monotonic() - started
        tally = driver.tally
        self._failed += tally.failed
        self._say_counts(tally.not_continued)
        others = f"; another command trained {tally.by_others} meanwhile" if tally.by_others else ""
        self.say(f"Trained {counted(tally.trained, 'run')} in {duration(seconds)}{others}.")

    def _workers(self) -> int:
        return self._execution.workers or usable_cores()

    def _missing(self, runs: Sequence[PlannedRun]) -> list[PlannedRun]:
        return [run for run in runs if not self._workspace.folder(run.identity).result().is_done]

    def _seconds(self, runs: Sequence[PlannedRun]) -> dict[str, float]:
        return {run.identity: self._planner.configurations[run.identity].cost.seconds for run in runs}

    def _explain_retraining(self, missing: Sequence[PlannedRun]) -> None:
        causes = Counter(spelled(self._planner.why_trained_again(run)) for run in missing)
        for cause, count in causes.items():
            if cause:
                self.say(f"Changed since {counted(count, 'run')} last trained here: {cause}.")
        self._say_counts(Counter(each.news for each in map(self._planner.shorter, missing) if each))

    def _say_counts(self, counts: Counter[str]) -> None:
        for news, count in counts.items():
            self.say(f"{news}: {counted(count, 'run')}.")

    def _notice_unread(self, runs: Sequence[PlannedRun]) -> None:
        values = defaultdict(set)
        for run in runs:
            for key, value in run.unread.items():
                if reason := self._planner.unread_because.get((run.identity, key)):
                    values[f"{reason} does not read {key}"].add(repr(value))
        for fact in sorted(values.keys() - self._noticed):
            count = len(values[fact])
            self.say(
                f"{fact}, so its {count} values train once."
                if count > 1
                else f"{fact}; it has no effect there."
            )
        self._noticed |= values.keys()


def check_run_count(count: int) -> None:
    if count > MAX_RUNS:
        raise UserError(
            f"This sweep asks for {count:,} runs or more, and the limit is {MAX_RUNS:,}. Split it."
        )


def ui_command() -> str:
    """Spelled so that it works as typed, whether or not the environment is active."""
    script = Path(sys.executable).with_name("trpo-lab")
    if shutil.which("trpo-lab") == str(script) or not script.exists():
        return "trpo-lab ui"
    return shlex.join([str(script).removeprefix(f"{Path.cwd()}/"), "ui"])


def _distinct(runs: Sequence[PlannedRun]) -> list[PlannedRun]:
    first: dict[str, PlannedRun] = {}
    for run in runs:
        first.setdefault(run.identity, run)
    return list(first.values())


def _row_name(run: PlannedRun) -> str:
    """A study's grid is one row, for it has hundreds of configurations."""
    if "arm" not in run.labels:
        return run.name
    return f"{run.labels['arm']} on {run.env}, {run.labels['phase']}"


def _spell(seeds: list[int]) -> str:
    if len(seeds) > 2 and seeds == list(range(seeds[0], seeds[0] + len(seeds))):
        return f"{seeds[0]} to {seeds[-1]}"
    return ", ".join(map(str, seeds[:20])) + (", ..." if len(seeds) > 20 else "")
