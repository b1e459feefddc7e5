"""`executor=local`: single-threaded worker processes on this machine.

A process pool from a library would fail every job when one worker is killed, and cannot stream results.
"""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import wait

from trpo_lab.sweep.machine import memory_at_hand
from trpo_lab.sweep.messages import WORKER_ENVIRONMENT, Ended, Job, Message

_SHARE_OF_MEMORY = 0.8


class _Worker:
    def __init__(self) -> None:
        (their_jobs, self.jobs), (self.messages, their_messages) = Pipe(duplex=False), Pipe(duplex=False)
        descriptors = [their_jobs.fileno(), their_messages.fileno()]
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "trpo_lab.sweep.worker", *map(str, descriptors)],
            env={**os.environ, **WORKER_ENVIRONMENT, "PYTHONPATH": os.pathsep.join(sys.path)},
            pass_fds=descriptors,
            stdin=subprocess.DEVNULL,
            process_group=0,  # Ctrl-C is the driver's to handle
        )
        their_jobs.close()
        their_messages.close()
        self.job: int | None = None

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()
        self.jobs.close()
        self.messages.close()


class LocalExecutor:
    reads_checkpoints = False

    def __init__(self, workers: int, least_bytes: float) -> None:
        """Fewer than `workers` are used if there is not `least_bytes` of memory for each."""
        memory = _SHARE_OF_MEMORY * memory_at_hand()
        self.workers = max(1, min(workers, int(memory / least_bytes)))
        self.worker_bytes = memory / self.workers
        self._started: list[_Worker] = []

    def room(self) -> int:
        return self.workers - sum(worker.job is not None for worker in self._started)

    def submit(self, jobs: list[Job]) -> None:
        idle = [worker for worker in self._started if worker.job is None]
        new = [_Worker() for _ in jobs[len(idle) :]]
        self._started += new
        for worker, job in zip(idle + new, jobs, strict=False):
            worker.job = job.id
            with suppress(OSError):  # it has died, which `poll` will find
                worker.jobs.send(job)

    def poll(self, seconds: float) -> list[Message]:
        ready = wait([worker.messages for worker in self._started], seconds)
        messages: list[Message] = []
        for worker in [worker for worker in self._started if worker.messages in ready]:
            try:
                messages.append(worker.messages.recv())
            except (EOFError, OSError):
                self._started.remove(worker)
                worker.stop()
                if worker.job is not None:
                    messages.append(Ended(worker.job, _obituary(worker.process.returncode)))
            else:
                if isinstance(messages[-1], Ended):
                    worker.job = None
        return messages

    def close(self) -> None:
        while self._started:
            self._started.pop().stop()


def _obituary(code: int) -> str:
    if code == -signal.SIGKILL:
        return "The worker process was killed, perhaps for lack of memory."
    return f"The worker process died ({signal.strsignal(-code) if code < 0 else f'exit code {code}'})."
