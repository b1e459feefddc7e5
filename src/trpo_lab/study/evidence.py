"""A study's runs, arranged by the arms that it declares."""

from dataclasses import dataclass, replace
from functools import cached_property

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
    def grids(self) -> dict[str, dict[float, str]]:
        """For each arm that varies a setting: point -> the name of its runs in `results`."""
        grids: dict[str, dict[float, str]] = {}
        for run in self.results.runs:
            if "point" in run.labels:
                grids.setdefault(run.method, {})[run.labels["point"]] = run.arm
        return grids

    def is_centred(self, method: str) -> bool:
        """Whether the points are multiples of a centre, rather than the values themselves."""
        return not self.study.arms[method].values

    def bound_share(self, arm: str) -> Sample:
        """The share of each run's updates that the region limited."""
        return self.results.sample(arm, lambda run: run.metrics.get("total/bound_share"))

    def main_arm(self, method: str) -> str:
        """The name in `results` of the arm itself, or of the middle of its grid."""
        if grid := self.grids.get(method):
            return grid[sorted(grid)[len(grid) // 2]]
        return next(run.arm for run in self.results.runs if run.method == method)
