"""From evidence to a decision, an interval, and the seeds that an open question still needs."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence

import numpy as np

from trpo_lab.stats.bets import Bet

DECLARED = 20
"""The wealth that decides a claim made beforehand: it is wrong one time in 20 at most."""
EITHER_WAY = 40
"""The same, where the data chose the direction."""
MOST_SEEDS_ADVISED = 10_000


def level_of(threshold: float) -> float:
    """Each end of an interval is wrong once in `threshold` times at most."""
    return 1 - 2 / threshold


def interval_of(bet: Bet, threshold: float, marks: Sequence[float]) -> tuple[float, float]:
    """The values that neither side has excluded. An end is on the same side of each mark as its evidence."""
    needed = math.log(threshold)
    low = _last_excluded(lambda value: bet.above(value) - needed, bet.reach, marks)
    high = _last_excluded(lambda value: bet.below(-value) - needed, bet.reach, [-mark for mark in marks])
    return low, 0.0 - high


def _last_excluded(excess: Callable[[float], np.ndarray], reach: float, marks: Sequence[float]) -> float:
    from scipy.optimize import brentq  # slow to import, and a sweep starts without it

    excluded = -reach
    if excess(excluded) < 0:
        return excluded
    for mark in sorted({*(mark for mark in marks if abs(mark) < reach), reach}):
        if excess(mark) < 0:
            return max(brentq(excess, excluded, mark, xtol=1e-7 * reach), math.nextafter(excluded, mark))
        excluded = mark
    return excluded


def seeds_to_decide(evidence: Callable[[float], float], seeds: int, threshold: float) -> int | None:
    """If further seeds are like those so far. `evidence` takes how many times as many there are."""
    needed = math.log(threshold)
    counts = range(MOST_SEEDS_ADVISED)
    count = bisect_left(counts, True, lo=seeds + 1, key=lambda count: evidence(count / seeds) >= needed)
    return count if count < MOST_SEEDS_ADVISED else None
