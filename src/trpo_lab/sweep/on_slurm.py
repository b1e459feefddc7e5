"""`executor=slurm`: populations are an array job, whose tasks leave their messages on the shared disk."""

import logging
import os
import pickle
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import submitit
from submitit.core.utils import FailedJobError, FailedSubmissionError

from trpo_lab.errors import UserError
from trpo_lab.sweep.messages import Ended, Job, Message
from trpo_lab.sweep.worker_process import WORKER_ENVIRONMENT
from trpo_lab.tracking.files import write_atomically
from trpo_lab.tracking.workspace import Workspace

_DEFAULT_WORKERS = 16
_LARGEST_ARRAY = 1000  # Slurm's default MaxArraySize is 1,001
_QUEUE_SECONDS = 15.0
_ORPHAN_SECONDS = 600.0
_MOST_TIMEOUTS = 100
_WARNING_SECONDS = 90  # submitit's default `signal_delay_s`
_EARLY_SECONDS = 60  # Slurm may send that warning this much sooner
_UNITS = {"K": 2**10, "M": 2**20, "G": 2**30, "T": 2**40}


@dataclass
class _Task(submitit.helpers.Checkpointable):
    """Requeued as it is when pre-empted or out of time. It then goes on from the run folders' checkpoints."""

    job: Job
    workspace: Workspace
    spool: Path

    def __call__(self) -> None:
        from trpo_lab.sweep.work import work

        folders = {identity: self.workspace.folder(identity) for identity in self.job.specs}
        specs = {name: spec for name, spec in self.job.specs.items() if not folders[name].result().is_done}
        saved = {name: content for name in specs if (content := folders[name].checkpoint())}
        messages = work(replace(self.job, specs=specs, checkpoints=saved)) if specs else [Ended(self.job.id)]
        prefix = f"{self.job.id}-{int(os.environ.get('SLURM_RESTART_COUNT', 0)):04d}"
        for number, message in enumerate(messages):
            path = self.spool / f"{prefix}-{number:09d}.message"
            if time.time() - (self.spool / "heartbeat").stat().st_mtime > _ORPHAN_SECONDS:
                return  # the driver was killed, so nobody would read it
            write_atomically(path, pickle.dumps(message))


def check_slurm(parameters: dict[str, Any]) -> None:
    minutes = parameters.get("time")
    # Slurm also takes 4:00:00, but submitit would fail on it at the time limit, and requeue nothing.
    if type(minutes) is not int:
        raise UserError(f"slurm.time cannot be {minutes!r}: write it in whole minutes, such as 240.")
    warning = parameters.get("signal_delay_s", _WARNING_SECONDS)
    if not isinstance(warning, int) or 60 * minutes <= warning + _EARLY_SECONDS:
        raise UserError(
            f"slurm.time={minutes} leaves no time to train: a task is requeued "
            f"slurm.signal_delay_s={warning} seconds before its limit, or up to {_EARLY_SECONDS} sooner."
        )
    _memory(parameters)
    if missing := [name for name in ("sbatch", "srun", "squeue", "scancel") if not shutil.which(name)]:
        raise UserError(f"executor=slurm needs `{missing[0]}`. Run the command on the cluster's login node.")


class SlurmExecutor:
    reads_checkpoints = True

    def __init__(self, workers: int | None, workspace: Workspace, parameters: dict[str, Any]) -> None:
        self.workers, self.worker_bytes = workers or _DEFAULT_WORKERS, _memory(parameters)
        self._workspace, logs = workspace, workspace.output / "slurm"
        logs.mkdir(exist_ok=True)
        # submitit warns each time that `sacct` is off, which many clusters have; `squeue` is asked instead.
        logging.getLogger("submitit").setLevel(logging.ERROR)
        self._executor = submitit.SlurmExecutor(logs, max_num_timeout=_MOST_TIMEOUTS)
        ours = {"job_name": "trpo-lab", "cpus_per_task": 1, "array_parallelism": self.workers}
        try:
            self._executor.update_parameters(**ours | _for_submitit(parameters))
        except ValueError as error:
            raise UserError(f"slurm.*: {' '.join(str(error).split())}") from None
        self._spool = Path(tempfile.mkdtemp(prefix="messages-", dir=logs))  # readable by this user alone
        self._running: dict[int, submitit.Job[None]] = {}
        self._expected: dict[int, tuple[int, int]] = {}
        """For each job, the attempt and the number of its next message."""
        self._gone: set[int] = set()
        self._next_check = 0.0

    def room(self) -> int:
        # One array at a time, since Slurm limits the tasks that run at once array by array.
        return 0 if self._running else _LARGEST_ARRAY

    def submit(self, jobs: list[Job]) -> None:
        (self._spool / "heartbeat").touch()
        tasks = [_Task(job, self._workspace, self._spool) for job in jobs]
        try:
            submitted = self._executor.submit_array(tasks)
        except (FailedJobError, FailedSubmissionError) as error:
            raise UserError(f"Slurm refused the job. {' '.join(str(error).split())}") from None
        self._running |= {job.id: handle for job, handle in zip(jobs, submitted, strict=True)}

    def poll(self, seconds: float) -> list[Message]:
        time.sleep(seconds)
        (self._spool / "heartbeat").touch()
        messages = self._read_spool()
        if time.monotonic() > self._next_check:
            messages += self._vanished()
        return messages

    def close(self) -> None:
        if self._running:
            subprocess.run(["scancel", *(job.job_id for job in self._running.values())], check=False)
        shutil.rmtree(self._spool, ignore_errors=True)

    def _read_spool(self) -> list[Message]:
        messages = []
        for path in sorted(self._spool.glob("*.message")):
            job, attempt, number = map(int, path.stem.split("-"))
            expected = self._expected.get(job, (0, 0))
            if (attempt, number) != expected and not (attempt > expected[0] and number == 0):
                continue  # a network disk can show a later file first, or an earlier attempt's last
            self._expected[job] = (attempt, number + 1)
            message = pickle.loads(path.read_bytes())
            path.unlink()
            if message.job in self._running:
                messages.append(message)
                if isinstance(message, Ended):
                    del self._running[message.job]
        return messages

    def _vanished(self) -> list[Ended]:
        """Tasks that were missing from the queue twice running, and left no last message."""
        self._next_check = time.monotonic() + _QUEUE_SECONDS
        # Hidden partitions and a user's SQUEUE_* filters would make a live task look lost.
        unfiltered = {name: value for name, value in os.environ.items() if not name.startswith("SQUEUE_")}
        command = ["squeue", "--me", "--all", "--noheader", "--array", "--format=%i"]
        listing = subprocess.run(command, env=unfiltered, capture_output=True, text=True)
        if listing.returncode != 0:
            return []
        absent = {job for job, handle in self._running.items() if handle.job_id not in listing.stdout.split()}
        lost, self._gone = {job: self._running.pop(job) for job in absent & self._gone}, absent
        return [
            Ended(job, f"Slurm's job {handle.job_id} ended early; see {handle.paths.stderr}.")
            for job, handle in lost.items()
        ]


def _for_submitit(parameters: dict[str, Any]) -> dict[str, Any]:
    exported = {**WORKER_ENVIRONMENT, "PYTHONPATH": os.pathsep.join(sys.path)}
    setup = parameters.get("setup") or []
    lines = setup if isinstance(setup, list) else [setup]
    return parameters | {
        "setup": [
            *map(str, lines),
            *(f"export {name}={shlex.quote(value)}" for name, value in exported.items()),
        ],
        # submitit does not ask for it, and a cluster with JobRequeue=0 requeues only the jobs that do.
        "additional_parameters": {"requeue": True} | (parameters.get("additional_parameters") or {}),
        "mem": None if parameters.get("mem_per_cpu") else parameters["mem"],  # Slurm refuses both together
    }


def _memory(parameters: dict[str, Any]) -> float:
    """A task's bytes, from Slurm's notation, in which a bare number is megabytes."""
    key = "mem_per_cpu" if parameters.get("mem_per_cpu") else "mem"
    memory = parameters.get(key)
    found = re.fullmatch(r"(\d+)([KMGT]?)B?", str(memory).upper())
    if not found:
        raise UserError(f"slurm.{key} cannot be {memory!r}: write it as 4G or 4000M.")
    return int(found[1]) * _UNITS[found[2] or "M"]
