"""What the tracker holds, as plain data."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import groupby
from typing import Any, Literal

from trpo_lab.config.parameters import Parameters
from trpo_lab.errors import UserError

FORMAT = 2
"""The version of run folders and sweep records."""

type Status = Literal["finished", "diverged", "failed", "unfinished"]


class _Recorded:
    """The few settings that every run has."""

    settings: Parameters

    @property
    def env(self) -> str:
        return str(self.settings["env"])

    @property
    def budget(self) -> int:
        return budget_of(self.settings)


@dataclass(frozen=True)
class PlannedRun(_Recorded):
    """One run that a sweep asked for. Two entries share an identity if they differ only in `unread`."""

    identity: str
    seed: int
    settings: Parameters
    """The settings that the method reads, under the keys that users type: `variant`, `env`, `critic.lr`."""
    unread: Parameters = field(default_factory=dict)
    """Settings that were asked for, but that this method does not read."""
    labels: dict[str, Any] = field(default_factory=dict)
    """The run's place in a study."""
    floor: float | None = None
    """The returns that the environment's preset normalises to 0 and to 1."""
    reference: float | None = None
    overrides: Parameters = field(default_factory=dict)
    """What the user or the study asked for, without the seed."""

    @property
    def name(self) -> str:
        """A short label for its configuration."""
        shown = (self.settings.keys() | {"recipe"}) - {"variant", "env"}
        inner = tuple(f"{key}." for key in shown if "." in key)
        rest = [
            f"{key}={value}" for key, value in self.overrides.items() if key in shown or key.startswith(inner)
        ]
        return " ".join(
            [str(self.labels.get("arm", self.settings.get("variant", "command"))), self.env, *rest]
        )[:200]


@dataclass
class SweepRecord:
    """One command's plan: a report is built from it, and so knows which runs are missing."""

    id: str
    experiment: str
    command: str
    runs: list[PlannedRun] = field(default_factory=list)
    study: dict[str, Any] | None = None
    """The study as it was declared and overridden, with what its tuning chose."""

    @classmethod
    def new(cls, experiment: str, command: str) -> SweepRecord:
        """Ids sort by time."""
        return cls(datetime.now(UTC).strftime("%Y%m%d-%H%M%S-%f"), experiment, command)

    def to_json(self) -> dict[str, Any]:
        """Neighbours that differ only in their seed are written as one entry."""
        groups = [
            {**shared, "seeds": [[run.seed, run.identity] for run in runs]}
            for shared, runs in groupby(self.runs, _without_seed)
        ]
        return {**vars(self), "format": FORMAT, "runs": groups}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> SweepRecord:
        check_format(data, "sweep record")
        runs = []
        for group in data["runs"]:
            shared = {name: value for name, value in group.items() if name != "seeds"}
            runs += [PlannedRun(identity, seed, **shared) for seed, identity in group["seeds"]]
        return cls(data["id"], data["experiment"], data["command"], runs, data["study"])


@dataclass(frozen=True)
class TrackedRun(_Recorded):
    """One training run as MLflow holds it."""

    run_id: str
    identity: str
    seed: int
    settings: Parameters
    code: str
    """The fingerprint of the code that trained it."""
    status: Status
    metrics: dict[str, float]
    """The last value of each metric."""
    floor: float | None
    reference: float | None
    overrides: Parameters = field(default_factory=dict)
    """Those of the first sweep that logged it."""
    behaviour: str | None = None
    """A hash of the environment's first steps under fixed actions, unless this package implements it."""
    configuration: str | None = None
    """The tag that it shares with its other seeds and their parent."""


def budget_of(settings: Parameters) -> int:
    return steps if isinstance(steps := settings.get("steps"), int) else 0


def check_format(data: dict[str, Any], what: str) -> None:
    if data["format"] > FORMAT:
        raise UserError(
            f"This {what} has format {data['format']}, from a later trpo-lab. Upgrade to open it."
        )


def _without_seed(run: PlannedRun) -> dict[str, Any]:
    return {name: value for name, value in vars(run).items() if name not in ("identity", "seed")}
