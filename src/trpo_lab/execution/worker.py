"""A local worker process: `python -m trpo_lab.execution.worker JOBS MESSAGES`, given two file descriptors."""

import gc
import os
import signal
import sys
import threading
from importlib import import_module
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Any


def main() -> None:
    jobs: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(
        target=_receive, args=(Connection(int(sys.argv[1]), writable=False), jobs), daemon=True
    ).start()
    messages = Connection(int(sys.argv[2]), readable=False)

    gc.disable()  # it would find nothing while torch is imported, and slow that by a fifth
    try:
        import_module("torch")  # only now, since the driver may die while it is imported
    finally:
        # Sent once the sweep is planned. Until then, a failure here would only clutter a refusal.
        sys.path[:] = jobs.get()
    # Code read before then could be older than the plan's fingerprint.
    from trpo_lab.execution.work import work

    gc.freeze()
    gc.enable()

    while True:
        for message in work(jobs.get()):
            try:
                messages.send(message)
            except OSError:
                _end()


def _receive(connection: Connection, jobs: SimpleQueue[Any]) -> None:
    """The pipe closes when the driver ends, however it ends, so no worker outlives it."""
    try:
        while True:
            jobs.put(connection.recv())
    finally:
        _end()


def _end() -> None:
    """With any program that it has started."""
    if os.getpgrp() == os.getpid():
        os.killpg(os.getpid(), signal.SIGKILL)
    os._exit(0)


if __name__ == "__main__":
    main()
