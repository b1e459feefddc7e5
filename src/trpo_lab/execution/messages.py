"""What passes between the driver and a worker: plain data, so that a worker needs no disk and no tracker."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from trpo_lab.config.run import RunSpec
from trpo_lab.execution.program import Program
from trpo_lab.tracking.fingerprint import Fingerprint
from trpo_lab.tracking.records import Status
from trpo_lab.tracking.run_folder import Record


@dataclass(frozen=True)
class Job:
    """One population, or one run of an outside program."""

    id: int
    specs: dict[str, RunSpec]
    """By identity."""
    checkpoints: dict[str, bytes]
    code: Fingerprint
    code_folders: list[str]
    checkpoint_seconds: float
    keep_state: bool = False
    programs: dict[str, Program] = field(default_factory=dict)
    """By identity, in place of `specs`."""

    @classmethod
    def of(cls, job_id: int, runs: Mapping[str, RunSpec | Program], **rest: Any) -> Job:
        specs = {name: run for name, run in runs.items() if isinstance(run, RunSpec)}
        programs = {name: run for name, run in runs.items() if isinstance(run, Program)}
        return cls(job_id, specs, programs=programs, **rest)

    @property
    def device(self) -> str:
        return self.example.settings.device

    @property
    def example(self) -> RunSpec:
        return next(iter(self.specs.values()))

    @property
    def has_own_code(self) -> bool:
        return bool(self.programs) or any(spec.own_env or spec.own_targets for spec in self.specs.values())


@dataclass
class RunReport:
    """What one run has done since the last message."""

    records: list[Record] = field(default_factory=list)
    checkpoint: tuple[int, bytes] | None = None
    """The iterations that it covers, and its content."""
    status: Status | None = None
    policy: bytes | None = None
    state: tuple[int, bytes] | None = None
    """As a checkpoint is, for a longer run to go on from."""
    no_state_because: str | None = None


@dataclass(frozen=True)
class Progressed:
    job: int
    reports: dict[str, RunReport]
    hardware: dict[str, str]
    reads: Fingerprint = field(default_factory=dict)
    """What the user's code has read so far, beyond the job's fingerprint."""


@dataclass(frozen=True)
class Ended:
    job: int
    error: str | None = None
    may_be_one_run: bool = False
    """The error was raised in training, where one run can bring down its population."""
    may_resume: bool = False
    """The job lost its machine, through no fault of its own."""


type Message = Progressed | Ended


class Executor(Protocol):
    workers: int
    worker_bytes: float
    reads_checkpoints: bool
    """Its jobs find their checkpoints on a shared disk, so none need be sent."""

    def room(self) -> int:
        """How many more jobs it would start now."""

    def submit(self, jobs: list[Job]) -> None: ...

    def poll(self, seconds: float) -> list[Message]:
        """Each job's messages come in order, and `Ended` is its last."""

    def close(self) -> None:
        """Stop all that is still running."""
