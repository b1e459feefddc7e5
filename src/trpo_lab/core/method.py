"""A population's settings and replaceable parts, bound together."""

import pkgutil
from collections.abc import Sequence
from typing import Any

import torch

from trpo_lab.core.schedules import Progress
from trpo_lab.spec.references import revealed
from trpo_lab.spec.run import RunSpec, is_per_run


class Method:
    """`settings` has a tensor [run] for each float, and the value that the runs share for all else."""

    def __init__(self, specs: Sequence[RunSpec]) -> None:
        self.specs, self._parts = specs, specs[0].parts
        self.code = {role: pkgutil.resolve_name(part.target) for role, part in self._parts.items()}
        self.settings: dict[str, Any] = {
            key: torch.tensor([spec.settings[key] for spec in specs]) if is_per_run(key, value) else value
            for key, value in specs[0].settings.items()
        }

    def keywords(self, role: str, settings: dict[str, Any]) -> dict[str, Any]:
        return {key.rpartition(".")[2]: revealed(settings[key], key) for key in self._parts[role].reads}

    def radii(self, progress: Sequence[Progress]) -> torch.Tensor:
        """float64 [run]: Δ for the next update."""
        radii = []
        for spec, run in zip(self.specs, progress, strict=True):
            run.share = float(self.code["schedule"](run, **self.keywords("schedule", spec.settings)))
            if not 0 < run.share < float("inf"):
                raise ValueError(f"The schedule gave {run.share}; it must give a positive share of delta.")
            radii.append(spec.settings["delta"] * run.share)
        return torch.tensor(radii, dtype=torch.float64)
