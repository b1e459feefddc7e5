"""What the tracker holds, as plain data."""

from dataclasses import dataclass, field
from typing import Any, Literal

Status = Literal["finished", "diverged", "failed", "unfinished"]


@dataclass(frozen=True)
class PlannedRun:
    """One run that a sweep asked for. Two entries share an identity if they differ only in `unread`."""

    identity: str
    seed: int
    settings: dict[str, Any]
    """The settings that the method reads, under the keys that users type: `variant`, `env`, `critic.lr`."""
    unread: dict[str, Any] = field(default_factory=dict)
    """Settings that were asked for, but that this method does not read."""
    labels: dict[str, Any] = field(default_factory=dict)
    """The run's place in a study."""
    floor: float | None = None
    """The returns that the environment's preset normalises to 0 and to 1."""
    reference: float | None = None


@dataclass
class SweepRecord:
    """One command's plan: a report is built from it, and so knows which runs are missing."""

    id: str
    experiment: str
    command: str
    runs: list[PlannedRun] = field(default_factory=list)
    study: dict[str, Any] | None = None
    """The study as it was declared and overridden, with what its tuning chose."""


@dataclass(frozen=True)
class TrackedRun:
    """One training run as MLflow holds it."""

    run_id: str
    identity: str
    seed: int
    settings: dict[str, Any]
    code: str
    """The fingerprint of the code that trained it."""
    status: Status
    metrics: dict[str, float]
    """The last value of each metric."""
    floor: float | None
    reference: float | None
