"""Checks and starts the executor that the config names."""

import os
import sys
from collections.abc import Sequence
from importlib.util import find_spec

from trpo_lab.config.schema import Execution
from trpo_lab.errors import UserError
from trpo_lab.execution.cost import WORKER_BYTES
from trpo_lab.execution.local import LocalExecutor
from trpo_lab.execution.machine import usable_cores
from trpo_lab.execution.messages import Executor
from trpo_lab.execution.planner import Configuration
from trpo_lab.execution.worker_process import stop_early_worker
from trpo_lab.tracking.workspace import Workspace

_ENGINES = {"ray": "ray", "slurm": "submitit"}


def check_executor(execution: Execution) -> None:
    name = execution.executor
    if name in _ENGINES and find_spec(_ENGINES[name]) is None:
        if name == "ray" and sys.version_info >= (3, 15):
            raise UserError(
                "executor=ray needs Python 3.14, since Ray has no build for a later one. "
                'In an environment made with python3.14: pip install ".[ray]"'
            )
        raise UserError(f'executor={name} needs {_ENGINES[name]}: pip install ".[{name}]"')
    if name == "ray" and os.environ.get("RAY_ADDRESS", "") in ("", "local"):
        raise UserError(
            "executor=ray joins a running cluster, and RAY_ADDRESS names none.\nRun `ray start --head` on "
            "one machine and `ray start --address=HEAD:6379` on the others, then set RAY_ADDRESS=HEAD:6379."
        )
    if name == "ray" and "://" in os.environ["RAY_ADDRESS"]:
        raise UserError(
            "executor=ray cannot stream results through Ray Client or the Jobs API. Run the command on a "
            "node of the cluster, with RAY_ADDRESS=HEAD:6379."
        )
    if name == "slurm":
        from trpo_lab.execution.on_slurm import check_slurm

        check_slurm(execution.slurm)


def start_executor(
    execution: Execution, workspace: Workspace, configurations: Sequence[Configuration]
) -> Executor:
    on_gpu = execution.device == "cuda"
    if execution.executor != "local":
        stop_early_worker()
    if execution.executor == "ray":
        from trpo_lab.execution.on_ray import RayExecutor

        return RayExecutor(execution.workers, {name for each in configurations for name in each.code}, on_gpu)
    if execution.executor == "slurm":
        from trpo_lab.execution.on_slurm import SlurmExecutor

        return SlurmExecutor(execution.workers, workspace, execution.slurm, on_gpu)
    least_bytes = WORKER_BYTES + max(each.cost.run_bytes + each.cost.working_bytes for each in configurations)
    return LocalExecutor(execution.workers or (1 if on_gpu else usable_cores()), least_bytes)
