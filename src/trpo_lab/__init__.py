"""A reproducibility harness for trust-region policy optimisation."""

from importlib import import_module
from typing import Any

# Imported on first use: analysis must not pay for torch, nor a worker for pandas.
_HOMES = {
    "train": "trpo_lab.cli.api",
    "load": "trpo_lab.results.api",
    "read": "trpo_lab.results.api",
    "compare": "trpo_lab.verdicts.comparison",
    "load_policy": "trpo_lab.execution.saved_policy",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'trpo_lab' has no attribute '{name}'")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
