"""Two arms' values, task by task, as a bet. Higher is better, and NaN is a run with no value.

Each rule here keeps the expected wealth at most 1:

- Runs without a partner meet every run of the other arm, and count as the smaller arm's number of seeds.
  That is the mean of the log wealth over all pairings (Hoeffding 1963), so the order of rows plays no part.
- Every task counts as the smallest one's number of seeds, so the bet is on the mean over tasks.
- Tasks that may share random numbers are one observation a seed, not one each.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from trpo_lab.stats.bets import ON_SCORES, ON_WINS, Leads, Stakes

MOST_GROUPS = 400


@dataclass(frozen=True)
class Match:
    """One task."""

    seeds: list[Hashable]
    pairs: np.ndarray
    """`[2, seed]`"""
    ours: np.ndarray
    """The runs without a partner."""
    theirs: np.ndarray

    @classmethod
    def of(cls, ours: Mapping[Hashable, float], theirs: Mapping[Hashable, float], paired: bool) -> Self:
        shared = ours.keys() & theirs.keys() if paired else set()
        seeds, arms = sorted(shared, key=str), (ours, theirs)
        pairs = np.array([[arm[seed] for seed in seeds] for arm in arms])
        return cls(seeds, pairs, *(np.sort([arm[seed] for seed in arm.keys() - shared]) for arm in arms))

    @property
    def unpaired(self) -> int:
        return min(len(self.ours), len(self.theirs))

    @property
    def size(self) -> int:
        return len(self.seeds) + self.unpaired


@dataclass(frozen=True)
class Contest:
    """How two values make a lead in [-1, 1]."""

    lead: Callable[[np.ndarray, np.ndarray], np.ndarray]
    mean_lead: Callable[[np.ndarray, np.ndarray], float]
    """Over all pairs of two sorted samples."""
    worst: float
    best: float
    stakes: Stakes

    def lowest(self, values: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(values), self.worst, values)

    def highest(self, values: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(values), self.best, values)

    def range_of_leads(self, ours: np.ndarray, theirs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return (
            self.lead(self.lowest(ours), self.highest(theirs)),
            self.lead(self.highest(ours), self.lowest(theirs)),
        )


def doubled_wins(ours: np.ndarray, sorted_rivals: np.ndarray) -> np.ndarray:
    """For each of our runs, 2 for a rival that it beats and 1 for a tie."""
    return np.searchsorted(sorted_rivals, ours, "left") + np.searchsorted(sorted_rivals, ours, "right")


def _net_wins(ours: np.ndarray, theirs: np.ndarray) -> float:
    return float(doubled_wins(ours, theirs).mean() / len(theirs) - 1)


BY_MEAN = Contest(np.subtract, lambda ours, theirs: float(ours.mean() - theirs.mean()), 0, 1, ON_SCORES)
BY_RANK = Contest(
    lambda ours, theirs: 1.0 * (ours > theirs) - (ours < theirs), _net_wins, -np.inf, np.inf, ON_WINS
)


def leads_of(matches: Sequence[Match], contest: Contest, reach: float, independent: bool) -> Leads:
    """`independent`: whether each task has random numbers of its own."""
    tasks = [_weighted_leads(match, contest) for match in matches]
    if not independent and all(match.seeds == matches[0].seeds and not match.unpaired for match in matches):
        low, high, weights = np.mean(tasks, axis=0)
    else:
        # Hölder's inequality allows for any dependence between tasks, at the price of one task's evidence.
        seeds = min(match.size for match in matches) / (1 if independent else len(matches))
        for task, match in zip(tasks, matches, strict=True):
            task[2] *= seeds / match.size
        low, high, weights = np.concatenate(tasks, axis=1)
    return Leads(low, high, weights, reach, contest.stakes)


def estimate_of(matches: Sequence[Match], contest: Contest, leads: Leads) -> float | None:
    """The mean lead of the runs that have a value, kept to what the others could make of it."""
    means = []
    for match in matches:
        complete = match.pairs[:, ~np.isnan(match.pairs).any(axis=0)]
        ours, theirs = (arm[~np.isnan(arm)] for arm in (match.ours, match.theirs))
        unpaired = min(len(ours), len(theirs))
        total = contest.lead(*complete).sum() + (unpaired and unpaired * contest.mean_lead(ours, theirs))
        if count := complete.shape[1] + unpaired:
            means.append(total / count)
    if not means:
        return None
    least, most = (np.average(end, weights=leads.weights) for end in (leads.low, leads.high))
    return float(leads.reach * np.clip(np.mean(means), least, most))


def _weighted_leads(match: Match, contest: Contest) -> np.ndarray:
    """`[3, lead]`: low, high and weight."""
    paired = np.array([*contest.range_of_leads(*match.pairs), np.ones(len(match.seeds))])
    if not match.unpaired:
        return paired
    our_low, our_high, our_shares = _grouped(match.ours, contest)[..., None]
    their_low, their_high, their_shares = _grouped(match.theirs, contest)
    low, high = contest.lead(our_low, their_high), contest.lead(our_high, their_low)
    crossed = np.array([low, high, match.unpaired * our_shares * their_shares]).reshape(3, -1)
    return np.concatenate([paired, crossed], axis=1)


def _grouped(values: np.ndarray, contest: Contest) -> np.ndarray:
    """`[3, group]`: low, high and share. Neighbours in a large arm merge, which can only widen a result."""
    edges = np.linspace(0, len(values), min(len(values), MOST_GROUPS) + 1).round().astype(int)
    low, high = np.sort(contest.lowest(values))[edges[:-1]], np.sort(contest.highest(values))[edges[1:] - 1]
    return np.array([low, high, np.diff(edges) / len(values)])
