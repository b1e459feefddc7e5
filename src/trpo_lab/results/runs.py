"""Runs from any source, and the scale on which their scores are compared."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from trpo_lab.config.limits import SMALLEST_SPAN, check_scale
from trpo_lab.config.parameters import Parameters
from trpo_lab.results.curves import Curve
from trpo_lab.results.readers.tags import is_return
from trpo_lab.stats.intervals import Sample

type Score = Literal["final", "mean"]
type RunStatus = Literal["finished", "diverged", "missing"]
DEFAULT_MARGIN = 0.1
NO_CURVE = Curve.of([], [])


@dataclass(eq=False)
class Run:
    arm: str
    env: str
    seed: Hashable
    status: RunStatus = "finished"
    curve: Curve = NO_CURVE
    final: float | None = None
    """The final evaluation. Without one, the curve's last level stands in."""
    is_evaluated: bool = False
    """Whether `final` is known to be an evaluation, rather than a number that a table gave."""
    mean: float | None = None
    """The mean score, where it is not to be taken from the curve."""
    logged_as: str | None = None
    """The tag that the curve was read from."""
    budget: float | None = None
    """The steps that one of our own runs was allowed."""
    floor: float | None = None
    reference: float | None = None
    identity: str | None = None
    run_id: str | None = None
    code: str | None = None
    behaviour: str | None = None
    settings: Parameters = field(default_factory=dict)
    metrics: dict[str, float] = field(default_factory=dict)
    labels: dict[str, Any] = field(default_factory=dict)
    factors: dict[str, Any] = field(default_factory=dict)
    """The swept keys, and its value of each."""
    unread: Parameters = field(default_factory=dict)
    """Those of its settings that its method does not read."""
    configuration: str | None = None
    """What MLflow knows it and its other seeds by."""

    @property
    def method(self) -> str:
        """The study's arm that the run belongs to, whichever point of that arm's grid it is at."""
        return str(self.labels.get("arm", self.arm))

    def measured(self, score: Score) -> float | None:
        """The return that a finished run earned."""
        if self.status != "finished":
            return None
        if score == "final" and self.final is not None:
            return self.final
        if score == "mean" and self.mean is not None:
            return self.mean
        if not self.curve:
            # An imported number is the run's only score; our own evaluation is no mean of a curve.
            return None if self.budget else self.final
        if score == "final":
            return self.curve.level()
        return self.curve.mean_over(self.budget) if self.budget else float(self.curve.values.mean())


@dataclass(frozen=True)
class Scale:
    """The returns that count as 0 and as 1."""

    floor: float
    reference: float
    from_preset: bool

    @property
    def span(self) -> float:
        return self.reference - self.floor

    @classmethod
    def of(cls, runs: Iterable[Run]) -> Scale:
        """The preset's; else from the lowest return seen (or 0, if that is lower) to the highest score."""
        runs = list(runs)
        for run in runs:
            if run.floor is not None and run.reference is not None:
                check_scale(run.env, run.floor, run.reference)
                return cls(run.floor, run.reference, from_preset=True)
        scores = [score for run in runs if (score := run.measured("final")) is not None]
        floor = min([0.0, *scores, *(float(run.curve.values.min()) for run in runs if run.curve)])
        reference = max(scores, default=floor)
        if reference - floor < SMALLEST_SPAN:
            reference = floor + max(-floor, 1)
        return cls(floor, reference, from_preset=False)


@dataclass(frozen=True)
class Metric:
    """What the runs' curves are of, where that is not their training return."""

    name: str
    lower_is_better: bool = False

    @property
    def is_return(self) -> bool:
        return is_return(self.name)


@dataclass
class Results:
    runs: list[Run]
    paired: bool | None = None
    """Whether runs that share a seed share their random numbers. None: those do that are our own."""
    normalize: bool = True
    notes: list[str] = field(default_factory=list)
    """Warnings for the top of a report."""
    method: list[str] = field(default_factory=list)
    """How the runs were read."""
    own_streams: bool = False
    """Whether one seed is known to have had other random numbers on each environment."""
    metric: Metric | None = None
    trials: dict[int, str] = field(default_factory=dict)
    """Each trial's arm, if a sweeper chose the arms as their scores came in."""

    @property
    def quantity(self) -> str:
        return self.metric.name if self.metric else "return"

    @property
    def has_floor(self) -> bool:
        """Only a return has a value that a diverged run can stand at."""
        return self.metric is None or self.metric.is_return

    @cached_property
    def arms(self) -> dict[str, dict[str, list[Run]]]:
        """arm -> environment -> runs, in order of first appearance."""
        arms: dict[str, dict[str, list[Run]]] = {}
        for run in self.runs:
            arms.setdefault(run.arm, {}).setdefault(run.env, []).append(run)
        return arms

    @cached_property
    def scales(self) -> dict[str, Scale]:
        by_env: dict[str, list[Run]] = {}
        for run in self.runs:
            by_env.setdefault(run.env, []).append(run)
        return {env: Scale.of(runs) for env, runs in by_env.items()}

    @cached_property
    def normalized(self) -> bool:
        """A scale taken from the data means little, so it is used only where it must be: to pool."""
        pooled = any(len(by_env) > 1 for by_env in self.arms.values())
        in_study = any(run.labels for run in self.runs)
        return (
            self.normalize
            and self.has_floor
            and (pooled or in_study or all(s.from_preset for s in self.scales.values()))
        )

    def unit(self, score: Score) -> str:
        return f"normalised {score} score" if self.normalized else f"{score} {self.quantity}"

    def is_paired(self, *arms: str) -> bool:
        return all(run.identity for run in self.runs_of(*arms)) if self.paired is None else self.paired

    def runs_of(self, *arms: str) -> list[Run]:
        return [run for arm in arms for runs in self.arms[arm].values() for run in runs]

    def raw_score(self, run: Run, score: Score) -> float | None:
        return (
            self.scales[run.env].floor if run.status == "diverged" and self.has_floor else run.measured(score)
        )

    def score(self, run: Run, score: Score) -> float | None:
        value, scale = self.raw_score(run, score), self.scales[run.env]
        return (value - scale.floor) / scale.span if value is not None and self.normalized else value

    def sample(self, arm: str, measure: Callable[[Run], float | None]) -> Sample:
        """`measure` of each of the arm's runs that has one."""
        sample: dict[str, dict[Hashable, float]] = {}
        for run in self.runs_of(arm):
            if run.status != "missing" and (value := measure(run)) is not None:
                sample.setdefault(run.env, {})[run.seed] = value
        return sample

    def scores(self, arm: str, score: Score) -> Sample:
        return self.sample(arm, lambda run: self.score(run, score))

    def returns(self, arm: str, score: Score) -> Sample:
        return self.sample(arm, lambda run: self.raw_score(run, score))

    def grid(self, arm: str, env: str, ends: np.ndarray) -> np.ndarray:
        """The arm's curves as `[run, window]`. A diverged run lies on the floor from its last point on."""
        rows = []
        for run in self.arms[arm][env]:
            if run.status == "diverged" and self.has_floor:
                alive = ends <= (run.curve.steps[-1] if run.curve else -np.inf)
                rows.append(np.where(alive, run.curve.on_grid(ends), self.scales[env].floor))
            elif run.status != "missing" and run.curve:
                rows.append(run.curve.on_grid(ends))
        return np.reshape(rows, (len(rows), len(ends)))

    def same_runs(self, *arms: str) -> bool:
        """Whether the arms differ only in settings that nothing reads."""
        first, *others = ({run.identity for run in self.runs_of(arm)} for arm in arms)
        return None not in first and all(other == first for other in others)


def count_statuses(runs: Iterable[Run]) -> dict[str, int]:
    """`runs` counts those with a result, the diverged among them."""
    counts = Counter(run.status for run in runs)
    return {
        "runs": counts["finished"] + counts["diverged"],
        "diverged": counts["diverged"],
        "missing": counts["missing"],
    }
