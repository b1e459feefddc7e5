"""Is a score the same, to within a margin, at every one of several settings?"""

import math
from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations

from trpo_lab.analysis.intervals import MIN_SEEDS, Contrast, Interval, Sample, critical_value, difference
from trpo_lab.analysis.verdicts import TOO_FEW_SEEDS, Outcome, Verdict, verdict_on
from trpo_lab.analysis.wording import in_sentence, number

UNSEEN_RISK = 0.05
FEWEST_RUNS = 5
"""Fewer runs often all land on one hump of returns that have two, which hides a gap or fakes one."""

type Pairs = Mapping[tuple[float, float], Contrast]


def judge_flatness(
    samples: Mapping[float, Sample],
    paired: bool,
    margin: float,
    subject: str = "The largest gap",
    prefix: str = "",
) -> Verdict:
    """`samples` has the scores at each setting. The interval is for the largest true gap between two.

    The sentence begins with `subject`, and writes `prefix` before a setting.

    Every pair must be within the margin, so the upper bounds need no correction (an intersection-union
    test). Any one pair can refute the claim, so the lower bounds are simultaneous.
    """
    points = sorted(samples)
    pairs = {(x, y): difference(samples[x], samples[y], paired) for x, y in combinations(points, 2)}
    sizes = {key: abs(pair.estimate) for key, pair in pairs.items()}
    widest = max(pairs, key=sizes.__getitem__)
    gap, (best, worst) = sizes[widest], widest if pairs[widest].estimate >= 0 else widest[::-1]
    if gap:
        subject += f" (best at {prefix}{best:.3g}, worst at {prefix}{worst:.3g})"
    if min(pair.seeds for pair in pairs.values()) < MIN_SEEDS:
        verdict = verdict_on(
            Interval(gap), "inconclusive", f"{subject} is {number(gap)}, but {TOO_FEW_SEEDS}"
        )
        return replace(verdict, margin=margin)

    runs = min(sum(map(len, sample.values())) for sample in samples.values())
    spread = _spread(samples)
    # Shared seeds often succeed and fail together. Their differences then show no spread at all, though the
    # next seed may well fail at one setting only, so an upper bound never reaches less far than this.
    least_reach = _unseen_share(runs) * spread
    alone, together = (
        {key: float(critical_value(pair.freedom, comparisons)) * pair.error for key, pair in pairs.items()}
        for comparisons in (1, len(pairs))
    )
    upper, upper_together = (
        {key: sizes[key] + max(reach[key], least_reach) for key in pairs} for reach in (alone, together)
    )
    by_luck = spread if runs < FEWEST_RUNS else 0
    low, high = max(0.0, *(sizes[key] - max(together[key], by_luck) for key in pairs)), max(upper.values())
    interval, limit = Interval(gap, low, high), f"the margin of {number(margin)}"
    outcome: Outcome = "inconclusive"
    needed = None
    if low > margin:
        outcome, reading = "refuted", f"so at least one pair is beyond {limit}"
    elif high >= margin:
        reading = f"which could be either side of {limit}"
        needed = _seeds_needed(pairs, margin)
        if needed and gap < margin < gap + spread:
            runs_needed = math.log(UNSEEN_RISK) / math.log(1 - (margin - gap) / spread)
            needed = max(needed, math.ceil(runs_needed / len(samples[points[0]])))
    elif runs < FEWEST_RUNS:
        reading = f"which is within {limit}, but to show that takes {FEWEST_RUNS} runs a setting"
    else:
        outcome, reading = "supported", f"so every pair is within {limit}"
    verdict = verdict_on(interval, outcome, f"{subject} is {in_sentence(interval)}, {reading}", needed)

    # The widest range is picked from many, so short of the whole grid it needs simultaneous bounds.
    shown = _widest(points, best, upper if outcome == "supported" else upper_together, margin)
    widths = {
        "decades_shown": shown if runs >= FEWEST_RUNS else None,
        "decades_seen": _widest(points, best, sizes, margin),
    }
    if outcome == "supported" and _unseen_share(runs) > margin:
        verdict = verdict.noting(
            f"With {runs} runs a setting, a failure that strikes up to {_unseen_share(runs):.0%} of runs "
            "could have gone unseen. The interval allows for none worse than the worst run seen."
        )
    return replace(verdict, margin=margin, details=widths)


def _unseen_share(runs: int) -> float:
    """An outcome as common as this is absent from that many runs one time in twenty."""
    return 1 - UNSEEN_RISK ** (1 / runs)


def _spread(samples: Mapping[float, Sample]) -> float:
    """The largest distance between two runs of one setting on one environment."""
    return max(
        max(runs.values()) - min(runs.values()) for sample in samples.values() for runs in sample.values()
    )


def _seeds_needed(pairs: Pairs, margin: float) -> int | None:
    """One pair beyond the margin would settle it; within the margin, it takes all of them."""
    if beyond := [pair for pair in pairs.values() if abs(pair.estimate) > margin]:
        needs = [pair.seeds_to_resolve(abs(pair.estimate) - margin, len(pairs)) for pair in beyond]
        return min(filter(None, needs), default=None)
    needs = [pair.seeds_to_resolve(margin - abs(pair.estimate)) for pair in pairs.values()]
    return None if None in needs else max(filter(None, needs))


def _widest(
    points: list[float], best: float, gaps: Mapping[tuple[float, float], float], margin: float
) -> float | None:
    """In decades, the widest unbroken range around the best setting in which no gap reaches the margin.

    Any other range could be one where nothing is learned.
    """
    if points[0] <= 0:
        return None
    widest, start = 0.0, 0
    for end, point in enumerate(points):
        start = max([start, *(i + 1 for i in range(start, end) if gaps[points[i], point] >= margin)])
        if points[start] <= best <= point:
            widest = max(widest, math.log10(point / points[start]))
    return round(widest, 9)
