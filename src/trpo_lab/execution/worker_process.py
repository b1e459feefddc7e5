"""Starts and stops a local worker. It imports little, so that one can be started before anything else."""

import fcntl
import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing import Pipe
from pathlib import Path

from trpo_lab.execution.machine import usable_cores

WORKER_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
    # An environment that iterates over a set of strings would otherwise differ from process to process.
    "PYTHONHASHSEED": "0",
    # Without these glibc returns each large tensor to the system, and pays in page faults for the next.
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**28),
    "PYGAME_HIDE_SUPPORT_PROMPT": "1",
}
_DRIVER_ONLY = ("HYDRA_", "MLFLOW_")
LAUNCH_VARIABLES = (*WORKER_ENVIRONMENT, *_DRIVER_ONLY, "PYTHONPATH")
"""These differ between the driver and a worker, whatever the user sets."""
_FIRST_PATH = os.pathsep.join(sys.path)
"""Every worker starts alike. What planning adds to the path is sent afterwards."""


class WorkerProcess:
    def __init__(self, module: str = "trpo_lab.execution.worker") -> None:
        (their_jobs, self._jobs), (self.messages, their_messages) = Pipe(duplex=False), Pipe(duplex=False)
        # Above the standard streams, whose numbers a pipe takes if the command was given them closed.
        descriptors = [fcntl.fcntl(end, fcntl.F_DUPFD_CLOEXEC, 3) for end in (their_jobs, their_messages)]
        self.surroundings = _surroundings()
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", module, *map(str, descriptors)],
            env={**os.environ, **WORKER_ENVIRONMENT, "PYTHONPATH": _FIRST_PATH},
            pass_fds=descriptors,
            stdin=subprocess.DEVNULL,
            process_group=0,  # Ctrl-C is the driver's to handle
        )
        for descriptor in descriptors:
            os.close(descriptor)
        their_jobs.close()
        their_messages.close()
        self.job: int | None = None
        self.own_code: dict[str, str] | None = None
        """The fingerprint of the user's code that it has loaded."""

    def send(self, message: object) -> None:
        with suppress(OSError):  # it has died, which the end of its messages will show
            self._jobs.send(message)

    def stop(self) -> None:
        if self.process.returncode is None:  # not yet waited for, so its number is still its own
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)  # with any process that it has started
        self.process.wait()
        self._jobs.close()
        self.messages.close()


_early: list[WorkerProcess] = []


@contextmanager
def early_worker() -> Iterator[None]:
    """Has one worker import torch on an idle core while the sweep is planned."""
    if usable_cores() > 1:
        _early.append(WorkerProcess())
    try:
        yield
    finally:
        stop_early_worker()


def stop_early_worker() -> None:
    while _early:
        _early.pop().stop()


def next_worker() -> WorkerProcess:
    """The early one, unless it died, or a user's module or a launcher has changed what a worker inherits."""
    is_fit = _early and _early[0].process.poll() is None and _early[0].surroundings == _surroundings()
    worker = _early.pop() if is_fit else WorkerProcess()
    stop_early_worker()
    worker.send(sys.path)
    return worker


def _surroundings() -> tuple[Path, dict[str, str]]:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(_DRIVER_ONLY)}
    return Path.cwd(), inherited | WORKER_ENVIRONMENT
