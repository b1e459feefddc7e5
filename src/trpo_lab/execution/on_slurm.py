"""`executor=slurm`: populations are an array job, whose tasks leave their messages on the shared disk."""

import logging
import os
import pickle
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import submitit
from submitit.core.utils import FailedJobError, FailedSubmissionError

from trpo_lab.errors import UserError
from trpo_lab.execution.messages import Ended, Job, Message
from trpo_lab.execution.worker_process import WORKER_ENVIRONMENT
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
_ASSUMED_BYTES = 4 * 2**30
_MEMORY_OPTIONS = ("mem_per_cpu", "mem_per_gpu", "mem")
_GPU_OPTIONS = {"gres", "gpus", "num_gpus", "gpus_per_node", "gpus_per_task", "gpus_per_socket"}
_INHERITED = ("SLURM_MEM_PER_", "SLURM_CPU_BIND", "SLURM_CPUS_PER_", "SLURM_TRES_PER_TASK")
_INTERRUPTED = {"PREEMPTED", "NODE_FAIL", "BOOT_FAIL", "TIMEOUT"}
_ENDED = _INTERRUPTED | {"COMPLETED", "FAILED", "CANCELLED", "OUT_OF_MEMORY", "DEADLINE"}


@dataclass
class _Task(submitit.helpers.Checkpointable):
    """Requeued as it is when pre-empted or out of time. It then goes on from the run folders' checkpoints."""

    job: Job
    workspace: Workspace
    spool: Path

    def __call__(self) -> None:
        # Slurm pre-empts and cancels with SIGTERM. submitit ignores it, and would hold the node until killed.
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        from trpo_lab.execution.work import work

        folders = {identity: self.workspace.folder(identity) for identity in self.job.specs}
        specs = {name: spec for name, spec in self.job.specs.items() if not folders[name].result().is_done}
        saved = {name: content for name in specs if (content := folders[name].checkpoint())}
        messages = work(replace(self.job, specs=specs, checkpoints=saved))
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
    if not isinstance(extra := parameters.get("additional_parameters") or {}, dict):
        raise UserError(f"slurm.additional_parameters cannot be {extra!r}: write it as {{option: value}}.")
    _memory(parameters)
    if missing := [name for name in ("sbatch", "srun", "squeue", "scancel") if not shutil.which(name)]:
        raise UserError(f"executor=slurm needs `{missing[0]}`. Run the command on the cluster's login node.")


class SlurmExecutor:
    reads_checkpoints = True

    def __init__(
        self, workers: int | None, workspace: Workspace, parameters: dict[str, Any], on_gpu: bool = False
    ) -> None:
        self.workers, self.worker_bytes = workers or _DEFAULT_WORKERS, _memory(parameters)
        self._workspace, logs = workspace, workspace.output / "slurm"
        logs.mkdir(parents=True, exist_ok=True)
        # submitit warns each time that `sacct` is off, which many clusters have; `squeue` is asked instead.
        logging.getLogger("submitit").setLevel(logging.ERROR)
        self._executor = submitit.SlurmExecutor(logs, max_num_timeout=_MOST_TIMEOUTS)
        ours: dict[str, Any] = {"job_name": "trpo-lab", "array_parallelism": self.workers}
        # Slurm refuses these beside the user's own way of asking for the same.
        asked = _options(parameters).keys()
        ours |= {} if "cpus_per_gpu" in asked else {"cpus_per_task": 1}
        ours |= {"gres": "gpu:1"} if on_gpu and not asked & _GPU_OPTIONS else {}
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
            with _outside_any_allocation():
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
        """Tasks that were found ended twice running, and left no last message."""
        self._next_check = time.monotonic() + _QUEUE_SECONDS
        # Hidden partitions and a user's SQUEUE_* filters would make a live task look lost.
        unfiltered = {name: value for name, value in os.environ.items() if not name.startswith("SQUEUE_")}
        command = ["squeue", "--me", "--all", "--noheader", "--array", "--states=all"]
        command += ["--Format=JobArrayID:64,State:64,PreemptTime:64"]
        listing = subprocess.run(command, env=unfiltered, capture_output=True, text=True)
        if listing.returncode != 0:
            return []
        known = dict(map(_state, listing.stdout.splitlines()))
        # Slurm forgets a job some minutes after its end.
        states = {job: known.get(handle.job_id, "FAILED") for job, handle in self._running.items()}
        ended = {job for job, state in states.items() if state in _ENDED}
        lost, self._gone = {job: self._running.pop(job) for job in ended & self._gone}, ended
        return [
            Ended(
                job,
                f"Slurm's job {handle.job_id} ended early ({states[job]}); see {handle.paths.stderr}.",
                may_be_one_run=states[job] == "OUT_OF_MEMORY",  # half of the population may fit
                may_resume=states[job] in _INTERRUPTED,
            )
            for job, handle in lost.items()
        ]


def _state(line: str) -> tuple[str, str]:
    """A task that ends in its grace time is listed as having failed, but has a time of pre-emption."""
    job_id, state, preempted_at = line.split(maxsplit=2)
    was_preempted = state in ("FAILED", "COMPLETED") and any(map(str.isdigit, preempted_at))
    return job_id, "PREEMPTED" if was_preempted else state


@contextmanager
def _outside_any_allocation() -> Iterator[None]:
    """Tasks inherit the environment. The memory and cores of a job around the command would clash."""
    hidden = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith(_INHERITED)}
    try:
        yield
    finally:
        os.environ.update(hidden)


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
        "mem": parameters.get("mem") if _memory_option(parameters) == "mem" else None,
    }


def _options(parameters: dict[str, Any]) -> dict[str, Any]:
    """All that sbatch is given, by either of submitit's two ways."""
    every = parameters | (parameters.get("additional_parameters") or {})
    return {name.replace("-", "_"): value for name, value in every.items() if value is not None}


def _memory_option(parameters: dict[str, Any]) -> str | None:
    """Slurm takes only one. `mem` has a default, so it gives way."""
    given = [name for name in _MEMORY_OPTIONS if name in _options(parameters)]
    if {"mem_per_cpu", "mem_per_gpu"} <= set(given):
        raise UserError("Slurm takes slurm.mem_per_cpu or slurm.mem_per_gpu, and both are set. Give one.")
    return next(iter(given), None)


def _memory(parameters: dict[str, Any]) -> float:
    """A task's bytes, from Slurm's notation, in which a bare number is megabytes and 0 is a whole node."""
    key = _memory_option(parameters)
    memory = _options(parameters)[key] if key else 0
    found = re.fullmatch(r"(\d+)([KMGT]?)B?", str(memory).upper())
    if not found:
        raise UserError(f"slurm.{key} cannot be {memory!r}: write it as 4G or 4000M.")
    return int(found[1]) * _UNITS[found[2] or "M"] or _ASSUMED_BYTES
