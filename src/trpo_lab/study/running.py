"""Run a study: tune each arm on tuning seeds, then train what tuning chose on fresh ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count, islice, product
from typing import TYPE_CHECKING, Any

from trpo_lab.config.parameters import Parameters
from trpo_lab.errors import UserError
from trpo_lab.execution.program import Command
from trpo_lab.study.checks import check_size, notices_on_scales
from trpo_lab.study.declaration import (
    Arm,
    Choice,
    Study,
    StudyRecord,
    Tracks,
    UntilDecided,
)
from trpo_lab.study.overrides import overridden_study
from trpo_lab.study.program_runs import make_comparable
from trpo_lab.study.rounds import train_in_rounds, trained_run
from trpo_lab.study.tuning import choose
from trpo_lab.tracking.records import PlannedRun
from trpo_lab.wording import as_typed, counted

if TYPE_CHECKING:
    from trpo_lab.execution.session import Session

FIRST_TUNING_SEED = 1_000_000
_LOG_READER = "trpo_lab.study.program_log:read_log"


def run_study(session: Session, study: dict[str, Any], asked: Mapping[str, list[Any]]) -> None:
    declared = overridden_study(study, asked)
    fresh_seeds, tuning_seeds = _seeds(declared)
    check_size(declared, len(fresh_seeds), len(tuning_seeds))
    cells = [Cell.of(session, declared, name, env) for name in declared.arms for env in declared.environments]
    record = StudyRecord(
        declared=declared,
        overridden={key: values[0] if len(values) == 1 else values for key, values in asked.items()},
        tuning_seeds=tuning_seeds,
        unread={cell.name: cell.unread for cell in cells if cell.unread},
        own_streams=not declared.has_programs,  # a program gets the same seed on every task
    )
    trials = {cell: cell.tuning_runs(tuning_seeds) for cell in cells if cell.candidates}
    tuning_runs = [run for runs in trials.values() for run in runs]
    # Whatever tuning picks lies between these, so no value can be refused after hours of training.
    extremes = [
        run
        for cell in cells
        for extreme in cell.candidates[:1] + cell.candidates[-1:] or [None]
        for run in cell.fresh_runs(fresh_seeds[:1], extreme)
    ]
    for notice in notices_on_scales(declared, extremes):
        session.say(notice)

    if session.dry_run:
        _preview(session, declared, cells, tuning_runs, fresh_seeds)
        if trials:
            session.say("The fresh runs are shown at the middle of each tuning grid; tuning may move them.")
        return

    session.record.study = record.model_dump(mode="json")
    best: dict[Cell, Any] = {}
    if trials:
        session.say(
            f"Tuning {counted(len({cell.name for cell in trials}), 'arm')} on "
            f"{counted(len(tuning_seeds), 'seed')}."
        )
        session.train(tuning_runs)
        record.choices = [_choose(cell, runs) for cell, runs in trials.items()]
        best = {cell: choice.best for cell, choice in zip(trials, record.choices, strict=True)}
        session.record.study = record.model_dump(mode="json")
    fresh_runs = [run for cell in cells for run in cell.fresh_runs(fresh_seeds, best.get(cell))]
    if isinstance(declared.seeds, UntilDecided):
        train_in_rounds(session, record, fresh_runs, declared.seeds.rounds())
    else:
        arms, seeds = counted(len(declared.arms), "arm"), counted(len(fresh_seeds), "fresh seed")
        session.say(f"Training {arms} on {seeds}.")
        session.train(fresh_runs)


def _preview(
    session: Session, study: Study, cells: Sequence[Cell], tuning_runs: list[PlannedRun], seeds: list[int]
) -> None:
    def show(count: int) -> None:
        fresh_runs = [run for cell in cells for run in cell.fresh_runs(seeds[:count], cell.middle)]
        session.preview(tuning_runs + fresh_runs)

    if isinstance(study.seeds, UntilDecided):
        session.say("At the least, if the first round decides every claim:")
        show(study.seeds.rounds()[0])
        session.say("At the most, if every arm is needed up to the limit:")
    show(len(seeds))


@dataclass(frozen=True)
class Step:
    """One value of a varied setting."""

    key: str
    value: Any
    point: float
    """The value if it was listed, or else its multiple of the centre. `level` is the same as it reads."""
    level: float | str
    name: str


@dataclass(eq=False)
class Cell:
    """One arm on one environment."""

    session: Session
    study: Study
    name: str
    env: str
    defaults: Parameters
    """The settings that the arm reads, before any is tuned or varied."""
    unread: list[str]

    @classmethod
    def of(cls, session: Session, study: Study, name: str, env: str) -> Cell:
        cell, arm = cls(session, study, name, env, {}, []), study.arms[name]
        cell.defaults = cell.plan({}, [0], {})[0].settings
        for key, listed in [(arm.tune, arm.grid), *((key, arm.listed.get(key)) for key in arm.varied)]:
            if key and key not in cell.defaults and key not in cell.unread:
                cell.plan({key: listed[0] if listed else 1}, [0], {})  # A mistyped key is refused here.
                cell.unread.append(key)
        probed = any(isinstance(claim, Tracks) and claim.arm == name for claim in study.claims.values())
        if probed and cell.defaults.get("probe") != "trust":
            raise UserError(f"A claim of the kind 'tracks' needs the arm '{name}' to set probe: trust.")
        return cell

    @property
    def arm(self) -> Arm:
        return self.study.arms[self.name]

    @property
    def candidates(self) -> list[Any]:
        key = self.arm.tune
        if key is None or key in self.unread:
            return []
        return self.arm.grid or self._around(key, self.defaults[key], self.study.tuning.multiples())

    @property
    def middle(self) -> Any:
        return self.candidates[len(self.candidates) // 2] if self.candidates else None

    def plan(self, changes: dict[str, Any], seeds: Sequence[int], labels: dict[str, Any]) -> list[PlannedRun]:
        overrides = {**self.arm.settings, "env": self.env, **changes}
        arm, labels = self.arm, {"arm": self.name, **labels}
        try:
            if arm.command:
                command = Command(arm.command, arm.reads, arm.columns, arm.timeout, _LOG_READER)
                return self.session.plan(overrides, seeds, labels, command)
            return self.session.plan(overrides, seeds, labels)
        except UserError as error:
            raise UserError(f"In the arm '{self.name}' on {self.env}: {error}") from None

    def tuning_runs(self, seeds: Sequence[int]) -> list[PlannedRun]:
        return [
            run
            for value in self.candidates
            for run in self.plan({str(self.arm.tune): value}, seeds, {"phase": "tuning", "point": value})
        ]

    def fresh_runs(self, seeds: Sequence[int], best: Any) -> list[PlannedRun]:
        tuned = {} if best is None else {str(self.arm.tune): best}
        keys = self.arm.varied
        if not keys or any(key in self.unread for key in keys):
            return self.plan(tuned, seeds, {"phase": "fresh", "name": self.name})
        runs = []
        for steps in product(*(self._steps(key, tuned) for key in keys)):
            name = " ".join([self.name, *(step.name for step in steps)])
            place: dict[str, Any] = {"setting": keys[0], "point": steps[0].point}
            if len(keys) > 1:
                place = {"setting": keys, "point": [step.point for step in steps]}
                place["factors"] = {step.key: step.level for step in steps}
            changes = tuned | {step.key: step.value for step in steps}
            runs += self.plan(changes, seeds, {"phase": "fresh", "name": name, **place})
        return runs

    def _steps(self, key: str, tuned: dict[str, Any]) -> list[Step]:
        if values := self.arm.listed.get(key):
            return [Step(key, value, value, value, as_typed({key: value})) for value in values]
        points = self.study.sensitivity.multiples()
        values = self._around(key, tuned.get(key, self.defaults[key]), points)
        levels = [f"×{_rounded(point):g}" for point in points]
        return [
            Step(key, value, point, level, key + level)
            for value, point, level in zip(values, points, levels, strict=True)
        ]

    def _around(self, key: str, centre: Any, multiples: list[float]) -> list[float]:
        if not isinstance(centre, float) or centre <= 0:
            raise UserError(
                f"The arm '{self.name}' has {as_typed({key: centre})}, which cannot be scaled by powers of "
                "ten. List the values to try, under 'grid' for tuning or 'values' for varying."
            )
        return [centre if multiple == 1 else _rounded(centre * multiple) for multiple in multiples]


def _rounded(value: float) -> float:
    """So that a user can type the value, and get the same runs."""
    return float(f"{value:.3g}")


def _seeds(study: Study) -> tuple[list[int], list[int]]:
    if isinstance(study.seeds, UntilDecided):
        fresh = list(range(study.seeds.first, study.seeds.first + study.seeds.max))
    else:
        fresh = list(range(study.seeds) if isinstance(study.seeds, int) else dict.fromkeys(study.seeds))
    taken, wanted = set(fresh), study.tuning.seeds
    if isinstance(wanted, int):
        return fresh, list(islice((seed for seed in count(FIRST_TUNING_SEED) if seed not in taken), wanted))
    if both := taken.intersection(wanted):
        raise UserError(
            f"Seed {min(both)} is both a tuning seed and a fresh one. An arm is judged on unseen seeds."
        )
    return fresh, list(dict.fromkeys(wanted))


def _choose(cell: Cell, planned: Sequence[PlannedRun]) -> Choice:
    runs = [trained_run(cell.session, plan) for plan in planned]
    if cell.arm.command:
        make_comparable(runs)
    return choose(cell.name, cell.env, str(cell.arm.tune), cell.candidates, runs, cell.study.tuning.score)
