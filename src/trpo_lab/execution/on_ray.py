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

from trpo_lab.config.paths import PACKAGE
from trpo_lab.errors import UserError
from trpo_lab.execution.messages import Ended, Job, Message
from trpo_lab.execution.worker_process import WORKER_ENVIRONMENT
from trpo_lab.tracking.fingerprint import CODE, Places, is_variable
from trpo_lab.tracking.secrets import explain

_RECOUNT_SECONDS = 5.0
_ASSUMED_BYTES = 2e9
_CODE_FOLDER = "_trpo_lab_code"


def _task(job: Job, variables: dict[str, str | None]) -> Iterator[Message]:
    from trpo_lab.execution.work import work  # the driver has no need of torch

    for name, value in variables.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
    yield from work(job)


class RayExecutor:
    reads_checkpoints = False

    def __init__(self, workers: int | None, reads: Iterable[str], on_gpu: bool) -> None:
        """`reads` are the names in the runs' fingerprints."""
        self._most, self._resource = workers, "GPU" if on_gpu else "CPU"
        _join(reads)
        # The driver retries, from checkpoints. Ray would start a task again from its beginning.
        options: dict[str, Any] = {"num_cpus": 1, "num_gpus": int(on_gpu), "max_retries": 0}
        self._task = ray.remote(**options)(_task)
        self._task_in_own_process = ray.remote(**options, max_calls=1)(_task)
        self._running: dict[Any, int] = {}
        self._recount()

    def room(self) -> int:
        return max(0, self.workers - len(self._running))

    def submit(self, jobs: list[Job]) -> None:
        for job in jobs:
            task = self._task_in_own_process if job.has_own_code else self._task
            # As arguments, since Ray logs a runtime environment and these may be secrets.
            variables = {name[1:]: os.environ.get(name[1:]) for name in job.code if is_variable(name)}
            self._running[task.remote(replace(job, code_folders=[_CODE_FOLDER]), variables)] = job.id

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
            message: Message = ray.get(next(stream))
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


def _join(reads: Iterable[str]) -> None:
    """This package and the user's own code travel with the job, so nodes need only the libraries."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    # Under `uv run`, Ray would have each worker build the driver's project, which is not what is sent.
    # The variable of this name is read when Ray is imported, which the user's code may have done.
    ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV = False
    address, on_sigterm = os.environ["RAY_ADDRESS"], signal.getsignal(signal.SIGTERM)
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(PACKAGE, Path(folder, PACKAGE.name), ignore=shutil.ignore_patterns("__pycache__"))
        _lay_out(reads, Path(folder))
        environment = {"working_dir": folder, "env_vars": WORKER_ENVIRONMENT}
        try:
            ray.init(address, runtime_env=environment, logging_level=logging.ERROR)
        except ConnectionError as error:
            raise UserError(f"No Ray cluster answers at RAY_ADDRESS={address}. {explain(error)}") from None
        except (RayError, RuntimeError) as error:  # another version of Ray or Python, or too large an upload
            raise UserError(f"The Ray cluster at {address} cannot be used. {explain(error)}") from None
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, on_sigterm)  # Ray's own handler exits without a word


def _lay_out(reads: Iterable[str], folder: Path) -> None:
    """So that each name means on a node what it means here. Other places must be there already."""
    places, copies = Places(), {}
    for name in reads:
        if name.startswith(("./", CODE)) and (path := places.path_of(name)) and path.exists():
            target = folder / name.replace(CODE, f"{_CODE_FOLDER}/", 1)
            copies[target] = path
            if path.is_dir():
                copies |= {target / each.name: each for each in path.iterdir()}
            elif path.suffix == ".py":  # it may import a neighbour only later
                copies |= {target.with_name(each.name): each for each in path.parent.glob("*.py")}
    for target, path in copies.items():
        target.parent.mkdir(parents=True, exist_ok=True)
        if path.is_dir():
            target.mkdir(exist_ok=True)
        else:
            shutil.copyfile(path, target)
