"""The rank test of two fixed, unpaired samples (Mann and Whitney), by their permutations."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import betainc, stdtr

from trpo_lab.stats.bets import Leads
from trpo_lab.stats.matches import BY_RANK, Match, doubled_wins

MOST_COUNTED = 2_500
"""All runs × the smaller arm's. Counting every permutation takes the square of this."""
DRAWS = 19_999
MOST_LEVELS = 50
NO_LEAD = 0.05

type Arms = tuple[np.ndarray, np.ndarray]


def chance_of_lead(tasks: Sequence[Arms]) -> float:
    """The one-sided p-value of the first arm's share of wins, if the true share is a half.

    The exact test takes the arms to be alike, and errs where one has two humps and the other lies between
    them: each run of the first is then a coin's toss. So a lead must also pass a test that allows for
    unequal spreads, and be rare among tosses. Two-sided at 5%, that is one time in 20: five wins of five.
    """
    tosses = len(tasks) ** 2 / sum(1 / min(map(len, arms)) for arms in tasks)
    wins = tosses * float(np.mean([_shares_beaten(*arms).mean() for arms in tasks]))
    among_tosses = float(betainc(wins, tosses - wins + 1, 0.5)) if wins else 1.0
    guard = max(studentised_chance(tasks), among_tosses / 2)
    return guard if guard > NO_LEAD else max(guard, exact_chance(tasks))


def studentised_chance(tasks: Sequence[Arms]) -> float:
    """Brunner and Munzel's test, on the mean over tasks."""
    lead, variances, freedoms = 0.0, [], []
    for ours, theirs in tasks:
        lead += _shares_beaten(ours, theirs).mean() - 0.5
        for shares in (_shares_beaten(ours, theirs), _shares_beaten(theirs, ours)):
            variances.append(shares.var(ddof=1) / len(shares) if len(shares) > 1 else 0.25)
            freedoms.append(max(len(shares) - 1, 1))
    if (variance := sum(variances)) < 1e-20:
        return 0.0 if lead > 1e-12 else 1.0
    freedom = variance**2 / np.sum(np.square(variances) / freedoms)
    return float(stdtr(freedom, -lead / math.sqrt(variance)))


def _shares_beaten(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    return np.asarray(doubled_wins(ours, np.sort(theirs)) / (2 * len(theirs)))


def exact_chance(tasks: Sequence[Arms]) -> float:
    """The share of each task's permutations in which the first arm wins as often."""
    ours, theirs = tasks[0]
    if len(tasks) == 1 and (len(ours) + len(theirs)) * min(len(ours), len(theirs)) <= MOST_COUNTED:
        return _counted(ours, theirs) if len(ours) <= len(theirs) else _counted(-theirs, -ours)
    return _drawn(tasks)


def _doubled_midranks(counts: np.ndarray) -> np.ndarray:
    return np.asarray(2 * np.cumsum(counts) - counts + 1)


def _counted(ours: np.ndarray, theirs: np.ndarray) -> float:
    _, levels, counts = np.unique(np.append(ours, theirs), return_inverse=True, return_counts=True)
    ranks = _doubled_midranks(counts)[levels]
    ways = np.zeros((len(ours) + 1, len(ours) * ranks.max() + 1))  # [runs picked, sum of their ranks]
    ways[0, 0] = 1
    for rank in ranks:
        ways[1:, rank:] += ways[:-1, :-rank].copy()
    return float(ways[-1, ranks[: len(ours)].sum() :].sum() / ways[-1].sum())


def _drawn(tasks: Sequence[Arms]) -> float:
    """Counting the sample itself among the draws keeps the level, as does merging ranks blind to the arms."""
    generator, excess = np.random.default_rng(0), np.zeros(DRAWS)
    for ours, theirs in tasks:
        pooled = np.sort(np.append(ours, theirs))
        edges = np.unique(pooled[:: math.ceil(len(pooled) / MOST_LEVELS)])
        seen, counts = (
            np.bincount(np.searchsorted(edges, values), minlength=len(edges) + 1) for values in (ours, pooled)
        )
        drawn = generator.multivariate_hypergeometric(counts, len(ours), DRAWS)
        excess += (drawn - seen) @ _doubled_midranks(counts) / (len(ours) * len(theirs))
    return float(1 + (excess > -1e-12).sum()) / (1 + DRAWS)


@dataclass(frozen=True)
class RankTest:
    """On the lead in the share of wins. The exact test decides its sign, and a bet its size."""

    bet: Leads
    chance_ahead: float
    chance_behind: float
    runs: int

    @classmethod
    def of(cls, matches: Sequence[Match], bet: Leads) -> Self:
        lowest, highest = BY_RANK.lowest, BY_RANK.highest
        return cls(
            bet,
            chance_of_lead([(lowest(match.ours), highest(match.theirs)) for match in matches]),
            chance_of_lead([(-highest(match.ours), -lowest(match.theirs)) for match in matches]),
            sum(len(match.ours) + len(match.theirs) for match in matches),
        )

    @property
    def reach(self) -> float:
        return self.bet.reach

    def above(self, value: float, times: float = 1) -> np.ndarray:
        bet = self.bet.above(value, times)
        return bet if times > 1 else self._joined(bet, self.chance_ahead, value)

    def below(self, value: float, times: float = 1) -> np.ndarray:
        bet = self.bet.below(value, times)
        return bet if times > 1 else self._joined(bet, self.chance_behind, -value)

    def _joined(self, bet: np.ndarray, chance: float, lead: float) -> np.ndarray:
        exact = -math.log(chance)
        if lead < 0:
            return np.asarray(np.maximum(bet, exact))
        # Arms that are alike but for a share s of their runs move a p-value by at most s for each run.
        nearby = -math.log(min(1, chance + self.runs * lead / self.reach))
        return np.asarray(np.minimum(exact, np.maximum(bet, nearby)))
