"""The process behind `Inspector`, given two file descriptors as a worker is."""

import os
import sys
import traceback
from dataclasses import replace
from importlib import import_module
from multiprocessing.connection import Connection
from typing import Any

import psutil

from trpo_lab.config.references import referenced, revealed
from trpo_lab.envs.lookup import find_spec
from trpo_lab.envs.tabular import tabular_model
from trpo_lab.envs.trial import describe
from trpo_lab.errors import UserError
from trpo_lab.execution.inspection import Findings, Subject, load
from trpo_lab.execution.worker_process import LAUNCH_VARIABLES
from trpo_lab.tracking.secrets import redact
from trpo_lab.tracking.watch import Watch


def _serve(requests: Connection, answers: Connection) -> None:
    sys.path[:], subject, variables = requests.recv()
    referenced.update(variables)
    if subject.targets:
        import_module("torch")  # as in a worker
    watch = Watch(LAUNCH_VARIABLES)
    try:
        load(subject)
    except UserError as error:
        answers.send(redact(str(error)))
        return
    is_threaded = psutil.Process().num_threads() > 1
    while True:
        kwargs, tabular = requests.recv()
        if is_threaded:  # a copy would lack its threads, and might wait for them for ever
            answer = _try(watch, subject, kwargs, tabular)
            answers.send(answer if isinstance(answer, str) else replace(answer, is_last=True))
            return
        # In a copy of this process, so that what one set of kwargs reads and caches does not reach the next.
        if (child := os.fork()) == 0:
            try:
                answers.send(_try(watch, subject, kwargs, tabular))
            finally:
                os._exit(0 if sys.exception() is None else 1)
        if os.waitpid(child, 0)[1] != 0:
            return


def _try(watch: Watch, subject: Subject, kwargs: dict[str, Any], tabular: bool) -> Findings | str:
    try:
        values, env = revealed(kwargs, "env.kwargs" if subject.env_id else "a part"), None
        if subject.env_id:
            env = describe(subject.env_id, values)
            if tabular:
                tabular_model(subject.env_id, values)
            values = find_spec(subject.env_id).kwargs | values
        else:
            from trpo_lab.core.models.vetting import vet  # only here is torch loaded

            for target, shape, outputs in values.pop("models"):
                vet(target, tuple(shape), outputs)
        watch.drop_own_databases()
        watch.note_named_files(values, subject.env_id)
    except Exception as error:
        return redact(str(error) if isinstance(error, UserError) else traceback.format_exc())
    return Findings(env, watch.reads, any("/" in name for name in watch.written))


if __name__ == "__main__":
    try:
        _serve(Connection(int(sys.argv[1]), writable=False), Connection(int(sys.argv[2]), readable=False))
    finally:
        os._exit(0)  # the driver has gone, or has been told what is wrong
