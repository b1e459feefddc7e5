"""How far a setting can move below and above its best before the score loses the margin."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from trpo_lab.stats.decisions import DECLARED
from trpo_lab.stats.grids import Gap, decades_within, ordered_pairs, widest_range
from trpo_lab.study.claims.grids import GridScores

SIDES = {"below": -1, "above": 1}


def shown_close(bet: Gap, settings: int, margin: float, threshold: float = DECLARED) -> np.ndarray:
    """`[setting, setting]`: whether neither is ahead of the other by the margin."""
    close = np.eye(settings, dtype=bool)
    close[ordered_pairs(settings)] = bet.pairs.below(margin) >= math.log(threshold)
    return close & close.T


@dataclass(frozen=True)
class Widths:
    """Of one grid on one task."""

    points: Sequence[float]
    best: int
    seen_close: np.ndarray
    close: np.ndarray
    beaten: np.ndarray
    """`[setting]`: whether another is shown to be ahead of it by the margin."""

    @classmethod
    def of(cls, points: Sequence[float], task: GridScores, bet: Gap, margin: float) -> Self:
        count = len(points)
        # Short of the whole grid, the data chose the range, so every pair that it might hold is paid for.
        threshold = DECLARED * count * (count - 1)
        if not (close := shown_close(bet, count, margin)).all():
            close = shown_close(bet, count, margin, threshold)
        ahead = np.zeros((count, count), dtype=bool)
        ahead[ordered_pairs(count)] = bet.pairs.above(margin) >= math.log(threshold)
        return cls(points, task.widest_pair()[0], np.abs(task.losses()) < margin, close, ahead.any(axis=0))

    @property
    def has_decades(self) -> bool:
        return self.points[0] > 0

    def details(self) -> dict[str, float | None]:
        details = {
            "decades_shown": widest_range(self.points, self.best, self.close),
            "decades_seen": widest_range(self.points, self.best, self.seen_close),
        }
        for prefix, close in (("decades", self.close), ("seen", self.seen_close)):
            widths = decades_within(self.points, self.best, close[self.best]) or (None, None)
            details |= {f"{prefix}_{side}": width for side, width in zip(SIDES, widths, strict=True)}
        return details | {f"lost_{side}": self._first_lost(side) for side in SIDES}

    def sentence(self) -> str:
        details, sides = self.details(), []
        for side in SIDES:
            if not (outward := self._outward(side)):
                sides.append(f"an unknown width {side}, where the grid ends")
                continue
            seen, shown, lost = (details[f"{key}_{side}"] or 0 for key in ("seen", "decades", "lost"))
            facts = [
                *(["to the grid's end"] if self.seen_close[self.best, outward].all() else []),
                f"{shown:.3g} shown",
                *([f"shown to be lost at {lost:.3g}"] if lost else []),
            ]
            sides.append(f"{seen:.3g} decade{'s' * (seen != 1)} {side} ({'; '.join(facts)})")
        return " and ".join(sides)

    def unsettled(self) -> list[int]:
        """The settings from the best to each side's first lost one, until all of them are shown close."""
        inside = [self.best]
        for side in SIDES:
            outward = self._outward(side)
            inside += outward[: next((n for n, at in enumerate(outward) if self.beaten[at]), None)]
        return [] if self.close[self.best, inside].all() else sorted(inside)

    def _outward(self, side: str) -> list[int]:
        step = SIDES[side]
        return list(range(self.best + step, len(self.points) if step > 0 else -1, step))

    def _first_lost(self, side: str) -> float | None:
        lost = next((at for at in self._outward(side) if self.beaten[at]), None)
        if lost is None or not self.has_decades:
            return None
        return round(abs(math.log10(self.points[lost] / self.points[self.best])), 9)
