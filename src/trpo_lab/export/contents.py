"""What an export holds. docs/exports.md gives the format."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from trpo_lab.errors import UserError
from trpo_lab.report.build import Options
from trpo_lab.results.curves import Curve
from trpo_lab.results.runs import NO_CURVE, Results, Run, RunStatus, Score
from trpo_lab.study.declaration import StudyRecord
from trpo_lab.tracking.records import budget_of
from trpo_lab.wording import one_line

FORMAT = 1
TRAINING_RETURN = "train/return"


def inside(name: str) -> str:
    path = PurePosixPath(name)
    if path.is_absolute() or ".." in path.parts:
        raise ValueError(f"'{name}' lies outside the export")
    return name


Inside = Annotated[str, AfterValidator(inside)]


class Stored(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Commit(Stored):
    repository: str
    commit: str
    changed: dict[str, str] = {}
    uncommitted: bool = False


class Provenance(Stored):
    python: str
    packages: dict[str, str]
    git: list[Commit]


class Origin(Stored):
    """What trained some of the runs."""

    provenance: int
    hardware: dict[str, str]
    code: dict[str, str]
    """Their fingerprint, less its files and variables."""
    variables: list[str]
    """The names of those that they read."""
    reads_files: bool
    promise: str | None = None
    """Where their bits repeat, if their record says."""


class OwnFiles(Stored):
    """The user's code and data. Each path starts at `files/`, which stands for their working directory."""

    code_folders: list[Inside] = []
    python_path: list[Inside] = []
    placeholders: list[Inside] = []
    """What a run saw in a folder and never opened. A folder's name ends in `/`."""
    left_out: dict[str, str] = {}
    """With the reason."""


class Manifest(Stored):
    format: int
    judged_with: dict[str, str]
    """The versions that the report's verdicts come from."""
    experiment: str
    source: str
    """Which of its runs, in words."""
    command: str
    score: Score | None
    normalize: bool
    margin: float | None
    notes: list[str]
    trials: dict[int, str]
    study: StudyRecord | None
    own_files: OwnFiles
    origins: list[Origin]
    provenances: list[Provenance]


class Part(Stored):
    target: str
    reads: list[str] = []


class Configuration(Stored):
    """What the seeds of one arm on one environment share."""

    arm: str
    labels: dict[str, Any]
    factors: dict[str, Any]
    settings: dict[str, Any]
    unread: dict[str, Any]
    parts: dict[str, Part]
    floor: float | None
    reference: float | None

    @property
    def is_tuning(self) -> bool:
        return self.labels.get("phase") == "tuning"


class ExportedRun(Stored):
    run: int
    """Its number, from 1."""
    same_as: int
    """The first number under which it stands: arms that differ in no setting that is read share runs."""
    settings: int
    """The line of its configuration."""
    seed: Annotated[int, Field(ge=0)]
    status: RunStatus
    final: float | None = None
    mean: float | None = None
    """Where its curve is not kept."""
    metrics: dict[str, float] = {}
    """The last value of each."""
    behaviour: str | None = None
    code: str | None = None
    digest: str | None = None
    """Of every number that it logged but the times."""
    policy: str | None = None
    origin: int | None = None


@dataclass
class Export:
    manifest: Manifest
    configurations: list[Configuration]
    runs: list[ExportedRun]
    curves: dict[tuple[int, str], Curve]
    """By run and metric."""

    @property
    def options(self) -> Options:
        return Options(self.manifest.score, self.manifest.normalize, self.manifest.margin)

    def configuration(self, run: ExportedRun) -> Configuration:
        return self.configurations[run.settings - 1]

    def origin(self, run: ExportedRun) -> Origin:
        assert run.origin is not None
        return self.manifest.origins[run.origin]

    def provenance(self, run: ExportedRun) -> dict[str, Any]:
        return self.manifest.provenances[self.origin(run).provenance].model_dump()

    def curves_of(self, run: ExportedRun) -> dict[str, Curve]:
        return {metric: curve for (number, metric), curve in self.curves.items() if number == run.same_as}

    def results(self) -> Results:
        """But for the tuning. Judging a study can alter them, so each call makes new ones."""
        manifest = self.manifest
        runs = list(self.as_runs(tuning=False))
        return Results(runs, True, manifest.normalize, list(manifest.notes), trials=manifest.trials)

    def as_runs(self, tuning: bool) -> Iterator[Run]:
        """Each one's `run_id` is its number."""
        return (self.as_run(run) for run in self.runs if self.configuration(run).is_tuning == tuning)

    def as_run(self, run: ExportedRun) -> Run:
        shared = self.configuration(run)
        return Run(
            arm=shared.arm,
            env=one_line(str(shared.settings["env"])),
            seed=run.seed,
            status=run.status,
            curve=self.curves.get((run.same_as, TRAINING_RETURN), NO_CURVE),
            final=run.final,
            is_evaluated=run.final is not None,
            mean=run.mean,
            budget=budget_of(shared.settings) or None,
            floor=shared.floor,
            reference=shared.reference,
            identity=str(run.same_as),
            run_id=str(run.run),
            behaviour=run.behaviour,
            settings={**shared.unread, **shared.settings},
            metrics=run.metrics,
            labels=shared.labels,
            factors=shared.factors,
            unread=shared.unread,
            code=run.code,
        )

    def history(self, run: Run, metric: str) -> Curve:
        if (curve := self.curves.get((int(str(run.identity)), metric))) is None:
            raise UserError(f"A verdict needs the curve of {metric} of run {run.run_id}, and it is not here.")
        return curve

    def name_of(self, run: ExportedRun) -> str:
        shared = self.configuration(run)
        return f"run {run.run} ({shared.arm} on {shared.settings['env']}, seed {run.seed})"
