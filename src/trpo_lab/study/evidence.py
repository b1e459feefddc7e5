"""A study's runs, arranged by the arms that it declares."""

from dataclasses import dataclass, replace
from functools import cached_property
from statistics import median_high
from typing import Any

from trpo_lab.results.design import Design
from trpo_lab.results.runs import Results
from trpo_lab.results.tracked import History
from trpo_lab.stats.intervals import Sample
from trpo_lab.study.declaration import Study, StudyRecord, UntilDecided
from trpo_lab.study.program_runs import make_comparable


@dataclass
class Evidence:
    record: StudyRecord
    results: Results
    history: History

    def __post_init__(self) -> None:
        if self.study.has_programs:  # our own runs all have the same kinds of score
            self.results.notes += make_comparable(self.results.runs)

    @property
    def study(self) -> Study:
        return self.record.declared

    def as_given_to(self, claim: str) -> Evidence:
        """Without the runs that were trained for other claims after this one had enough."""
        runs, seeds = self.results.runs, self.study.seeds
        if isinstance(seeds, UntilDecided) and (given := self.record.seeds_given.get(claim)):
            runs = [
                run
                for run in runs
                if run.seed
                in range(seeds.first, seeds.first + given.get(run.env, {}).get(run.arm, seeds.max))
            ]
        return replace(self, results=replace(self.results, runs=runs, own_streams=self.record.own_streams))

    @cached_property
    def grids(self) -> dict[str, dict[Any, str]]:
        """For each arm that varies a setting: point -> the name of its runs in `results`.

        A point is a number, or a pair of them where two settings vary.
        """
        grids: dict[str, dict[Any, str]] = {}
        for run in self.results.runs:
            if "point" in run.labels:
                point = run.labels["point"]
                grids.setdefault(run.method, {})[tuple(point) if isinstance(point, list) else point] = run.arm
        return grids

    @cached_property
    def designs(self) -> dict[str, Design]:
        """Of the arms that vary two settings."""
        designs = {method: Design.of(self.results, grid.values()) for method, grid in self.grids.items()}
        return {method: design for method, design in designs.items() if design}

    def is_centred(self, method: str) -> bool:
        """Whether the points are multiples of a centre, rather than the values themselves."""
        return not self.study.arms[method].values

    def bound_share(self, arm: str) -> Sample:
        """The share of each run's updates that the region limited."""
        return self.results.sample(arm, lambda run: run.metrics.get("total/bound_share"))

    def main_arm(self, method: str) -> str:
        """The name in `results` of the arm itself, or of the middle of its grid."""
        if grid := self.grids.get(method):
            if len(self.study.arms[method].varied) == 1:
                return grid[median_high(grid)]
            return grid[tuple(median_high(set(axis)) for axis in zip(*grid, strict=True))]
        return next(run.arm for run in self.results.runs if run.method == method)
