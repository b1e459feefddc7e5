"""Times this project's whole command, in an empty folder."""

import itertools
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from scipy.stats import trim_mean

from trpo_lab.tracking.tracker import THREAD_NAME
from trpo_lab.tracking.workspace import Workspace

TRPO_LAB = [sys.executable, "-c", "from trpo_lab.cli.main import main; main()"]
RUN = [*TRPO_LAB, "run"]
CORES = sorted(os.sched_getaffinity(0))
EQUAL_WORK = [
    "rollout.envs=16",
    "rollout.steps=128",
    "solver.cg_steps=10",
    "solver.fisher_fraction=1.0",
    "critic.epochs=5",
    "critic.minibatch=512",
    "policy.hidden=[64,64]",
    "critic.hidden=[64,64]",
]
FIRST_FRESH_SEED = 1000
"""Presets were tuned on lower ones."""
SHARES = ["Tracker thread's share of CPU", "The whole driver's"]
_SAMPLE_SECONDS = 0.25


@dataclass(frozen=True)
class Timing:
    seconds: float
    cpu_seconds: float
    driver_cpu_seconds: float
    """Of the main process, which plans, writes run folders, tracks and reports."""
    tracker_cpu_seconds: float
    """Of the driver's thread that feeds MLflow, to within 10 ms of its end."""
    peak_bytes: int
    """Resident memory, summed over all its processes."""
    steps: int
    """Trained, over all runs."""
    scores: list[float]

    @property
    def iqm(self) -> float:
        return float(trim_mean(self.scores, 0.25))


def spread(values: Sequence[float], style: str = ".1f", unit: str = "x") -> str:
    """The median, and the range if there are several."""
    median = f"{statistics.median(values):{style}}{unit}"
    return f"{median} ({min(values):{style}} to {max(values):{style}})" if len(values) > 1 else median


def shares(timings: Sequence[Timing]) -> list[str]:
    """What `SHARES` names."""
    tracker = [each.tracker_cpu_seconds / each.cpu_seconds for each in timings]
    driver = [each.driver_cpu_seconds / each.cpu_seconds for each in timings]
    return [spread(tracker, ".1%", ""), spread(driver, ".1%", "")]


def time_run(overrides: Sequence[str], cores: Sequence[int] = CORES, program: Sequence[str] = RUN) -> Timing:
    with tempfile.TemporaryDirectory() as folder:
        return time_command([*program, *overrides], Path(folder), cores)


def time_command(command: Sequence[str], folder: Path, cores: Sequence[int] = CORES, code: int = 0) -> Timing:
    environment = {name: value for name, value in os.environ.items() if name != "MLFLOW_TRACKING_URI"}
    before, started, peak = os.times(), time.perf_counter(), 0
    with tempfile.TemporaryFile("w+") as output:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=environment,
            stdout=output,
            stderr=output,
            preexec_fn=lambda: os.sched_setaffinity(0, cores),
        )
        driver, next_sample, tracker, tracker_cpu = psutil.Process(process.pid), 0.0, None, 0.0
        # Left unreaped until its CPU time has been read.
        while not os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            if time.perf_counter() > next_sample:
                next_sample = time.perf_counter() + _SAMPLE_SECONDS
                with suppress(psutil.NoSuchProcess):
                    peak = max(peak, sum(each.memory_info().rss for each in (driver, *driver.children())))
            with suppress(OSError):  # the thread has ended
                if tracker := tracker or _tracker_thread(process.pid):
                    tracker_cpu = int((tracker / "schedstat").read_text().split()[0]) / 1e9
            time.sleep(0.01)
        seconds, own = time.perf_counter() - started, driver.cpu_times()
        if process.wait() != code:
            output.seek(0)
            raise SystemExit(output.read())
    after = os.times()
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    runs = Workspace(folder).folders()
    steps = sum(run.records()[-1]["step"] for run in runs)
    scores = [-math.inf if (final := run.result().final) is None else final for run in runs]
    driver_cpu = own.user + own.system
    return Timing(seconds, cpu, driver_cpu, tracker_cpu, peak, steps, scores)


def _tracker_thread(pid: int) -> Path | None:
    threads = Path(f"/proc/{pid}/task").iterdir()
    return next((each for each in threads if (each / "comm").read_text().strip() == THREAD_NAME), None)


def print_table(title: str, rows: Iterator[list[str]]) -> None:
    """As Markdown, each row as soon as it is measured."""
    header = next(rows)
    print(f"\n{title}\n")
    for row in itertools.chain([header, ["---"] * len(header)], rows):
        print(f"| {' | '.join(row)} |", flush=True)
