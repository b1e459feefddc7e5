"""`executor=local`: single-threaded worker processes on this machine.

A process pool from a library would fail every job when one worker is killed, and cannot stream results.
"""

import signal
from multiprocessing.connection import wait

from trpo_lab.execution.machine import memory_at_hand
from trpo_lab.execution.messages import Ended, Job, Message
from trpo_lab.execution.worker_process import WorkerProcess, next_worker

_SHARE_OF_MEMORY = 0.8


class LocalExecutor:
    reads_checkpoints = False

    def __init__(self, workers: int, least_bytes: float) -> None:
        """Fewer than `workers` are used if there is not `least_bytes` of memory for each."""
        memory = _SHARE_OF_MEMORY * memory_at_hand()
        self.workers = max(1, min(workers, int(memory / least_bytes)))
        self.worker_bytes = memory / self.workers
        self._started: list[WorkerProcess] = []

    def room(self) -> int:
        return self.workers - sum(worker.job is not None for worker in self._started)

    def submit(self, jobs: list[Job]) -> None:
        for job in jobs:
            worker = self._worker_for(job)
            worker.job, worker.own_code = job.id, job.code if job.has_own_code else None
            worker.send(job)

    def _worker_for(self, job: Job) -> WorkerProcess:
        """A user's modules cannot be unloaded, and what they cache is not read again, so nor watched."""
        idle = [worker for worker in self._started if worker.job is None]
        if fit := [worker for worker in idle if worker.own_code in (None, job.code)]:
            return max(fit, key=lambda worker: worker.own_code is not None)
        if len(self._started) >= self.workers:
            self._started.remove(idle[0])
            idle[0].stop()
        self._started.append(next_worker())
        return self._started[-1]

    def poll(self, seconds: float) -> list[Message]:
        ready = wait([worker.messages for worker in self._started], seconds)
        messages: list[Message] = []
        for worker in [worker for worker in self._started if worker.messages in ready]:
            try:
                messages.append(worker.messages.recv())
            except EOFError, OSError:
                self._started.remove(worker)
                worker.stop()
                if worker.job is not None:
                    messages.append(Ended(worker.job, _cause_of_exit(worker.process.returncode)))
            else:
                if isinstance(messages[-1], Ended):
                    worker.job = None
        return messages

    def close(self) -> None:
        while self._started:
            self._started.pop().stop()


def _cause_of_exit(code: int) -> str:
    if code == -signal.SIGKILL:
        return "The worker process was killed, perhaps for lack of memory."
    return f"The worker process died ({signal.strsignal(-code) if code < 0 else f'exit code {code}'})."
