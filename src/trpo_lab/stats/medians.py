"""A bet on the median of a quantity that has no bounds: on the side of a value that each run falls."""

from bisect import bisect_left
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from trpo_lab.stats.bets import Leads
from trpo_lab.stats.matches import BY_RANK, Match, leads_of


@dataclass(frozen=True)
class Median:
    tasks: Sequence[Mapping[Hashable, float]]
    """Each seed's value, or NaN."""
    independent: bool

    def above(self, value: float, times: float = 1) -> np.ndarray:
        """A run at the value counts against the bet, so that the evidence is for a median beyond it."""
        return self._signs(value, tie=-1).above(0, times)

    def below(self, value: float, times: float = 1) -> np.ndarray:
        return self._signs(value, tie=1).below(0, times)

    def known(self) -> np.ndarray:
        values = np.array([value for task in self.tasks for value in task.values()])
        return np.sort(values[~np.isnan(values)])

    def interval(self, needed: float) -> tuple[float, float] | None:
        """Two of the runs' own values, or None if the runs are too few to bound the median."""
        rising = self.known()
        falling = rising[::-1]
        below = bisect_left(rising, True, key=lambda x: float(self._signs(x, tie=1).above(0)) < needed)
        above = bisect_left(falling, True, key=lambda x: float(self._signs(x, tie=-1).below(0)) < needed)
        return (float(rising[below - 1]), float(falling[above - 1])) if below and above else None

    def _signs(self, value: float, tie: int) -> Leads:
        sides = [{seed: tie if x == value else x - value for seed, x in task.items()} for task in self.tasks]
        matches = [Match.of(task, dict.fromkeys(task, 0.0), paired=True) for task in sides]
        return leads_of(matches, BY_RANK, 1, self.independent)
