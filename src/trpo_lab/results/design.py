"""Arms that are every combination of the values of several keys."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from trpo_lab.results.runs import Results, Score
from trpo_lab.stats.intervals import Interval, mean_interval
from trpo_lab.wording import one_line, typed_value


@dataclass(frozen=True)
class Design:
    results: Results
    levels: dict[str, list[str]]
    """key -> its values, as typed."""
    cells: dict[str, dict[str, str]]
    """arm -> key -> value."""
    environments: list[str]

    @classmethod
    def of(cls, results: Results, arms: Iterable[str]) -> Self | None:
        factors = {arm: results.runs_of(arm)[0].factors for arm in arms}
        if len({(frozenset(factors[arm]), frozenset(results.arms[arm])) for arm in factors}) != 1:
            return None
        levels, example = {}, next(iter(factors))
        for key in factors[example]:
            values = [each[key] for each in factors.values()]
            if all(isinstance(value, int | float) for value in values):
                values.sort()
            if len(typed := list(dict.fromkeys(one_line(typed_value(value)) for value in values))) > 1:
                levels[key] = typed
        cells = {arm: {key: one_line(typed_value(factors[arm][key])) for key in levels} for arm in factors}
        combinations = {tuple(cell.values()) for cell in cells.values()}
        if len(levels) < 2 or not len(cells) == len(combinations) == math.prod(map(len, levels.values())):
            return None
        return cls(results, levels, cells, list(results.arms[example]))

    def arms_at(self, values: dict[str, str]) -> list[str]:
        return [arm for arm, cell in self.cells.items() if values.items() <= cell.items()]

    def mean_at(self, values: dict[str, str], score: Score, env: str | None = None) -> Interval:
        """Every combination of the other keys has the same weight, so one without a score leaves no mean.

        On one environment it is in plain returns, and over all of them in the report's unit.
        """
        arms, envs = self.arms_at(values), [env] if env else self.environments
        samples = [(self.results.returns if env else self.results.scores)(arm, score) for arm in arms]
        if any(each not in sample for sample in samples for each in envs):
            return Interval()
        strata = {f"{at}/{each}": sample[each] for at, sample in enumerate(samples) for each in envs}
        return mean_interval(strata, paired=True)
