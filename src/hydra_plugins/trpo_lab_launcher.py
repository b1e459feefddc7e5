"""The launcher that trains another sweeper's batch of jobs, such as Optuna's, as populations."""

from collections.abc import Sequence
from pathlib import Path

from hydra.core.utils import JobReturn, JobStatus
from hydra.plugins.launcher import Launcher
from hydra.types import HydraContext, TaskFunction
from omegaconf import DictConfig


class PopulationLauncher(Launcher):
    def __init__(self) -> None:
        pass

    def setup(self, *, hydra_context: HydraContext, task_function: TaskFunction, config: DictConfig) -> None:
        self.hydra_context, self.config = hydra_context, config

    def launch(self, job_overrides: Sequence[Sequence[str]], initial_job_idx: int) -> Sequence[JobReturn]:
        from trpo_lab.cli.sweeping import launch

        # Sweepers write their own results there.
        out = self.config.hydra.sweep.dir
        Path(out).mkdir(parents=True, exist_ok=True)
        scores = launch(self.hydra_context.config_loader, self.config, job_overrides, out, initial_job_idx)
        return [
            JobReturn(overrides=list(overrides), status=JobStatus.COMPLETED, _return_value=score)
            for overrides, score in zip(job_overrides, scores, strict=True)
        ]
