"""Schedules for Δ. Each maps one run's progress to the share of `delta` that its next update may use."""

import math
from dataclasses import dataclass, fields
from typing import Any

from trpo_lab.core.kernels import cos, exp, log, of_number

_SHOW_THE_BUDGET = ("budget", "__dict__", "__getstate__")


@dataclass
class Progress:
    """How far one run has come."""

    budget: int
    steps: int = 0
    iteration: int = 0
    best_return: float | None = None
    stalled: int = 0
    """Iterations with a return since the best one. An iteration in which no episode ends does not count."""
    had_return: bool = False
    """Whether an episode ended in the last iteration."""
    share: float = 1.0
    """What the schedule gave last."""
    budget_was_read: bool = False
    """Until it is, the run is the start of any longer one."""

    def __getattribute__(self, name: str) -> Any:
        if name in _SHOW_THE_BUDGET:
            self.budget_was_read = True
        return super().__getattribute__(name)

    def ends_within(self, steps: int) -> bool:
        """For the loop alone: when to stop is no part of what a run learns."""
        return bool(self.steps + steps >= super().__getattribute__("budget"))

    def without_budget(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self) if each.name != "budget"}

    @property
    def elapsed(self) -> float:
        return self.steps / self.budget

    def advance(self, steps: int, mean_return: float | None) -> None:
        self.steps += steps
        self.iteration += 1
        self.had_return = mean_return is not None
        if mean_return is None:
            return
        if self.best_return is None or mean_return > self.best_return:
            self.best_return, self.stalled = mean_return, 0
        else:
            self.stalled += 1


def constant(progress: Progress) -> float:
    return 1.0


def linear(progress: Progress, *, final_fraction: float) -> float:
    return 1 - (1 - final_fraction) * progress.elapsed


def cosine(progress: Progress, *, final_fraction: float) -> float:
    return 1 - (1 - final_fraction) * (1 - of_number(cos, math.pi * progress.elapsed)) / 2


def exponential(progress: Progress, *, final_fraction: float) -> float:
    return of_number(exp, of_number(log, final_fraction) * progress.elapsed)


def adaptive(progress: Progress, *, final_fraction: float, patience: int, factor: float) -> float:
    """Shrink by `factor` each time that `patience` more returns fail to beat the best."""
    is_due = progress.had_return and progress.stalled > 0 and progress.stalled % patience == 0
    return max(final_fraction, progress.share * factor) if is_due else progress.share
