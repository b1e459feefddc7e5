"""Starts the executor that the config names."""

from trpo_lab.spec.schema import Execution
from trpo_lab.sweep.local import LocalExecutor
from trpo_lab.sweep.machine import usable_cores
from trpo_lab.sweep.messages import Executor
from trpo_lab.tracking.workspace import Workspace


def start_executor(execution: Execution, workspace: Workspace, least_bytes: float) -> Executor:
    """`least_bytes` is the memory that a worker needs for the largest single run."""
    return LocalExecutor(execution.workers or usable_cores(), least_bytes)
