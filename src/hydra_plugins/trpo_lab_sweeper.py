"""The sweeper that sees a whole sweep before any job is composed.

Every Hydra program imports this file, so it imports trpo_lab only when it is used.
"""

from typing import Any

from hydra.core.plugins import Plugins
from hydra.plugins.sweeper import Sweeper
from hydra.types import HydraContext, TaskFunction
from omegaconf import DictConfig


class PopulationSweeper(Sweeper):
    def __init__(self, params: dict[str, Any] | None = None) -> None:
        self.params = params or {}

    def setup(self, *, hydra_context: HydraContext, task_function: TaskFunction, config: DictConfig) -> None:
        self.hydra_context, self.config, self.launcher = hydra_context, config, None
        if not config.hydra.launcher._target_.endswith(".PopulationLauncher"):
            self.launcher = Plugins.instance().instantiate_launcher(hydra_context, task_function, config)

    def sweep(self, arguments: list[str]) -> None:
        from trpo_lab.cli.sweeping import sweep

        assert self.hydra_context is not None and self.config is not None
        declared = [f"{key}={value}" for key, value in self.params.items()]
        sweep(self.hydra_context.config_loader, self.config, [*declared, *arguments], self.launcher)
