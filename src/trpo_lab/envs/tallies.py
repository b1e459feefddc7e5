"""Numbers from `info`, summed for each run until they are asked for."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from trpo_lab.errors import UserError

SUCCESS = "is_success"


class InfoTally:
    """`is_success` counts at an episode's last step, and any other key at each step that has it."""

    def __init__(self, runs: int, keys: Sequence[str]) -> None:
        self._runs, self._keys = runs, [key for key in keys if key != SUCCESS]
        self._sums: dict[str, np.ndarray] = {}

    def add(self, run: int, info: Mapping[str, Any], ended: bool) -> None:
        if ended and info.get(SUCCESS) is not None:
            self._count(SUCCESS, run, info[SUCCESS])
        for key in self._keys:
            if key in info:
                self._count(f"info/{key}", run, info[key])

    def take(self) -> dict[str, np.ndarray]:
        """By metric, [run, 2]: the sum and the count since the last call."""
        sums, self._sums = self._sums, {}
        return dict(sorted(sums.items()))

    def _count(self, name: str, run: int, value: Any) -> None:
        try:
            number = float(np.asarray(value).item())
        except TypeError, ValueError:
            raise UserError(
                f"{name} must be one number to be a metric, and is a {type(value).__name__}."
            ) from None
        if name not in self._sums:
            self._sums[name] = np.zeros((self._runs, 2))
        self._sums[name][run] += number, 1
