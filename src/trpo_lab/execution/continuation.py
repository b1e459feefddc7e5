"""A run with a larger budget goes on from a shorter one, if nothing so far has depended on the budget.

A finished run keeps its state from before its last iteration. The longer run takes that as a checkpoint and
repeats the iteration, so it decides for itself whether to evaluate, sum up or stop there.
"""

from collections.abc import Callable
from dataclasses import dataclass

from trpo_lab.config.run import RunSpec
from trpo_lab.tracking.run_folder import RunFolder

READ_BUDGET = "a schedule or another part read the budget"
UNSAVED_ENVIRONMENT = "the environment cannot be saved"
ONE_ITERATION = "the shorter run had only one iteration"
NOT_ASKED = "the shorter run had keep_state=false"
DIVERGED = "the shorter run diverged"
OTHER_CODE = "the shorter run was trained by other code"
LOST_STATE = "the shorter run's state is gone or damaged"
OTHER_MACHINE = "the shorter run was trained on other hardware, or read a file that has changed"


@dataclass(frozen=True)
class Shorter:
    """A run that is done, with the same settings and seed but fewer steps."""

    budget: int
    folder: RunFolder
    obstacle: str | None
    """Why it cannot be continued."""

    @classmethod
    def best(
        cls, folders: list[tuple[int, RunFolder]], identity_with: Callable[[int], str]
    ) -> Shorter | None:
        """`identity_with` gives the identity that the longer run would have with another budget."""
        found = [
            cls(budget, folder, _obstacle(folder) if folder.identity == identity_with(budget) else OTHER_CODE)
            for budget, folder in folders
            if folder.result().is_done
        ]
        return max(
            found,
            key=lambda each: (not each.obstacle, each.obstacle != OTHER_CODE, each.budget),
            default=None,
        )

    @property
    def news(self) -> str:
        if self.obstacle:
            return f"Starting again, not from steps={self.budget}, since {self.obstacle}"
        return f"Continuing from steps={self.budget}"


def is_given_budget(spec: RunSpec) -> bool:
    """Other than through `Progress`, which sees who reads it. A user's probe is handed every setting."""
    probe = spec.parts.get("probe")
    is_listed = any("steps" in part.values for part in spec.parts.values())
    return is_listed or (probe is not None and probe.target in spec.own_targets)


def _obstacle(folder: RunFolder) -> str | None:
    return None if folder.kept_state() else folder.result().no_state_because or LOST_STATE
