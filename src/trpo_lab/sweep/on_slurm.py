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
from submitit.core.utils import FailedJobError

from trpo_lab.errors import UserError
from trpo_lab.sweep.messages import WORKER_ENVIRONMENT, Ended, Job, Message
from trpo_lab.tracking.files import write_atomically
from trpo_lab.tracking.workspace import Workspace

_DEFAULT_WORKERS = 16
_LARGEST_ARRAY = 1000  # Slurm's default MaxArraySize is 1,001
_QUEUE_SECONDS = 15.0
_ORPHAN_SECONDS = 600.0
_MOST_TIMEOUTS = 100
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


class SlurmExecutor:
    def __init__(self, workers: int | None, workspace: Workspace, parameters: dict[str, Any]) -> None:
        self.workers, self.worker_bytes = workers or _DEFAULT_WORKERS, _bytes(parameters["mem"])
        self._workspace, logs = workspace, workspace.output / "slurm"
        logs.mkdir(exist_ok=True)
        # submitit warns each time that `sacct` is off, which many clusters have; `squeue` is asked instead.
        logging.getLogger("submitit").setLevel(logging.ERROR)
        self._executor = submitit.SlurmExecutor(logs, max_num_timeout=_MOST_TIMEOUTS)
        exported = {**WORKER_ENVIRONMENT, "PYTHONPATH": os.pathsep.join(sys.path)}
        setup = [*parameters.get("setup", ()), *(f"export {k}={shlex.quote(v)}" for k, v in exported.items())]
        ours = {"job_name": "trpo-lab", "cpus_per_task": 1, "array_parallelism": self.workers}
        try:
            self._executor.update_parameters(**ours | parameters | {"setup": setup})
        except ValueError as error:
            raise UserError(f"slurm.*: {' '.join(str(error).split())}") from None
        self._spool = Path(tempfile.mkdtemp(prefix="messages-", dir=logs))  # readable by this user alone
        self._running: dict[int, submitit.Job[None]] = {}
        self._next_numbers: dict[str, int] = {}
        self._gone: set[int] = set()
        self._next_check = 0.0

    def room(self) -> int:
        # One array at a time, since Slurm limits the tasks that run at once array by array.
        return 0 if self._running else _LARGEST_ARRAY

    def submit(self, jobs: list[Job]) -> None:
        (self._spool / "heartbeat").touch()
        tasks = [_Task(replace(job, checkpoints={}), self._workspace, self._spool) for job in jobs]
        try:
            submitted = self._executor.submit_array(tasks)
        except FailedJobError as error:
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
            attempt, _, number = path.stem.rpartition("-")
            if int(number) != self._next_numbers.get(attempt, 0):
                continue  # a network disk can show a later file first
            self._next_numbers[attempt] = int(number) + 1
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
        listing = subprocess.run(
            ["squeue", "--me", "--noheader", "--array", "--format=%i"], capture_output=True, text=True
        )
        if listing.returncode != 0:
            return []
        absent = {job for job, handle in self._running.items() if handle.job_id not in listing.stdout.split()}
        lost, self._gone = {job: self._running.pop(job) for job in absent & self._gone}, absent
        return [
            Ended(job, f"Slurm's job {handle.job_id} ended early; see {handle.paths.stderr}.")
            for job, handle in lost.items()
        ]


def _bytes(memory: str | int) -> float:
    """Slurm's notation, in which a bare number is megabytes."""
    found = re.fullmatch(r"(\d+)([KMGT]?)B?", str(memory).upper())
    if not found:
        raise UserError(f"slurm.mem cannot be {memory!r}: write it as 4G or 4000M.")
    return int(found[1]) * _UNITS[found[2] or "M"]
