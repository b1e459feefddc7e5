"""A local worker process: `python -m trpo_lab.sweep.worker JOBS MESSAGES`, given two file descriptors."""

import os
import sys
import threading
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Any


def main() -> None:
    jobs: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(
        target=_receive, args=(Connection(int(sys.argv[1]), writable=False), jobs), daemon=True
    ).start()
    messages = Connection(int(sys.argv[2]), readable=False)

    from trpo_lab.sweep.work import work  # torch is slow to import, and the driver may die meanwhile

    while True:
        for message in work(jobs.get()):
            try:
                messages.send(message)
            except OSError:
                os._exit(0)


def _receive(connection: Connection, jobs: SimpleQueue[Any]) -> None:
    """The pipe closes when the driver ends, however it ends, so no worker outlives it."""
    try:
        while True:
            jobs.put(connection.recv())
    finally:
        os._exit(0)


if __name__ == "__main__":
    main()
