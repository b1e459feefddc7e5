"""What a trainer logged of one run."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from trpo_lab.config.limits import LARGEST_RETURN
from trpo_lab.errors import UserError
from trpo_lab.results.readers.names import plain

type Points = tuple[np.ndarray, np.ndarray]
"""Steps and values, in the order that they were written. A value that is not finite blew up."""


@dataclass(eq=False)
class Log:
    format: str
    files: list[Path]
    run: Path
    """Its folder; or, where a folder holds several runs, the folder and the run's name."""
    series: Mapping[str, Callable[[], Points]]
    """By tag. Only the one that is wanted is parsed."""
    env: str | None = None
    seed: str | None = None
    arm: str | None = None
    """The arm's name within the folder above `run`, where the trainer's own naming gives it."""
    chosen: str | None = None
    """The tag that the user exported as the return."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    is_finished: bool = True
    warning: str | None = None

    @cached_property
    def tags(self) -> dict[str, str]:
        return {plain(tag): tag for tag in self.series}


def is_shuffled(counter: np.ndarray) -> bool:
    """Sorted by something else, in a spreadsheet: no run is resumed as often as this counter falls."""
    return int(np.sum(np.diff(counter) < 0)) > max(len(counter) / 4, 1)


def as_curve(points: Points, source: object, notes: list[str]) -> Points:
    """One value at each step. A run that was resumed from a checkpoint loses what it did after it."""
    steps, values = (np.asarray(array, dtype=float) for array in points)
    values = np.where(np.abs(values) <= LARGEST_RETURN, values, np.inf)
    if len(steps) and not steps.any():
        if len(steps) > 1:
            raise UserError(f"{source} has {len(steps):,} values, all logged without a step.")
        return np.array([np.nan]), values
    if (falls := np.flatnonzero(np.diff(steps) < 0)).size and not is_shuffled(steps):
        if (anew := falls[steps[falls + 1] < steps[falls] / 2]).size:
            raise UserError(
                f"In {source} the steps go back from {steps[anew[0]]:,.0f} to {steps[anew[0] + 1]:,.0f}, "
                "so it holds several runs, or one whose steps were reset. Give each run its own folder."
            )
        resumed_at = np.full(len(steps), np.inf)
        resumed_at[falls] = steps[falls + 1]
        is_kept = steps < np.minimum.accumulate(resumed_at[::-1])[::-1]
        steps, values = steps[is_kept], values[is_kept]
        notes.append(f"{source} was resumed from an earlier step. Its later values replace the earlier.")
    means = pd.Series(values).groupby(steps).mean()
    return means.index.to_numpy(), means.fillna(np.inf).to_numpy()
