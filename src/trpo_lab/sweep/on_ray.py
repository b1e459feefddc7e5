"""`executor=ray`: each population is a Ray task, which streams its messages back."""

import logging
import os
import shutil
import signal
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import ray
from ray._private import ray_constants
from ray.exceptions import (
    LocalRayletDiedError,
    NodeDiedError,
    ObjectLostError,
    OutOfMemoryError,
    RayError,
    WorkerCrashedError,
)

from trpo_lab.errors import UserError
from trpo_lab.spec.paths import PACKAGE
from trpo_lab.sweep.messages import Ended, Job, Message
from trpo_lab.sweep.worker_process import WORKER_ENVIRONMENT
from trpo_lab.tracking.identity import Sources
from trpo_lab.tracking.secrets import explain

_RECOUNT_SECONDS = 5.0
_ASSUMED_BYTES = 2e9


def _task(job: Job) -> Iterator[Message]:
    from trpo_lab.sweep.work import work  # the driver has no need of torch

    yield from work(job)


class RayExecutor:
    reads_checkpoints = False

    def __init__(self, workers: int | None, sources: Iterable[Sources], on_gpu: bool) -> None:
        self._most, self._resource = workers, "GPU" if on_gpu else "CPU"
        _join(sources)
        # The driver retries, from checkpoints. Ray would start a task again from its beginning.
        self._task = ray.remote(num_cpus=1, num_gpus=int(on_gpu), max_retries=0)(_task)
        self._running: dict[Any, int] = {}
        self._recount()

    def room(self) -> int:
        return max(0, self.workers - len(self._running))

    def submit(self, jobs: list[Job]) -> None:
        # The driver's folders mean nothing on another node: the user's code travels with the job.
        self._running |= {self._task.remote(replace(job, code_folders=[])): job.id for job in jobs}

    def poll(self, seconds: float) -> list[Message]:
        if time.monotonic() > self._next_count:
            self._recount()
        streams = list(self._running)
        if not streams:
            time.sleep(seconds)
            return []
        ray.wait(streams, timeout=seconds)
        ready, _ = ray.wait(streams, num_returns=len(streams), timeout=0)
        return [self._next_message(stream) for stream in ready]

    def close(self) -> None:
        ray.shutdown()  # the cluster ends the tasks of a driver that has left

    def _next_message(self, stream: Any) -> Message:
        job = self._running[stream]
        try:
            message = ray.get(next(stream))
        except (LocalRayletDiedError, NodeDiedError, WorkerCrashedError, ObjectLostError) as error:
            ray.cancel(stream, force=True)
            message = Ended(job, f"Ray lost a worker ({type(error).__name__}).", may_resume=True)
        except OutOfMemoryError as error:  # half of the population may fit
            message = Ended(
                job, f"Ray stopped a worker for lack of memory. {explain(error)}", may_be_one_run=True
            )
        except RayError as error:
            message = Ended(job, str(error))
        if isinstance(message, Ended):
            del self._running[stream]
        return message

    def _recount(self) -> None:
        """Nodes come and go. One task is always allowed, so that a cluster can scale up from nothing."""
        resources = ray.cluster_resources()
        slots = max(1, int(resources.get(self._resource, 0)))
        self.workers = self._most or slots
        self.worker_bytes = resources.get("memory", _ASSUMED_BYTES) / slots
        self._next_count = time.monotonic() + _RECOUNT_SECONDS


def _join(sources: Iterable[Sources]) -> None:
    """This package and the user's own code travel with the job, so nodes need only the libraries."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    # Under `uv run`, Ray would have each worker build the driver's project, which is not what is sent.
    # The variable of this name is read when Ray is imported, which the user's code may have done.
    ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV = False
    address, on_sigterm = os.environ["RAY_ADDRESS"], signal.getsignal(signal.SIGTERM)
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(PACKAGE, Path(folder, PACKAGE.name), ignore=shutil.ignore_patterns("__pycache__"))
        for each in sources:
            each.copy_to(Path(folder))
        environment = {"working_dir": folder, "env_vars": WORKER_ENVIRONMENT}
        try:
            ray.init(address, runtime_env=environment, logging_level=logging.ERROR)
        except ConnectionError as error:
            raise UserError(f"No Ray cluster answers at RAY_ADDRESS={address}. {explain(error)}") from None
        except (RayError, RuntimeError) as error:  # another version of Ray or Python, or too large an upload
            raise UserError(f"The Ray cluster at {address} cannot be used. {explain(error)}") from None
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, on_sigterm)  # Ray's own handler exits without a word
