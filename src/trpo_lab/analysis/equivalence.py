"""Is a score the same, to within a margin, at every one of several settings?"""

import math
from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations

from trpo_lab.analysis.intervals import MIN_SEEDS, Contrast, Interval, Sample, critical_value, difference
from trpo_lab.analysis.verdicts import TOO_FEW_SEEDS, Outcome, Verdict, verdict_on
from trpo_lab.analysis.wording import in_sentence, number

Pairs = Mapping[tuple[float, float], Contrast]


def judge_flatness(
    samples: Mapping[float, Sample], paired: bool, margin: float, subject: str = "The largest gap"
) -> Verdict:
    """`samples` has the scores at each setting. The interval is for the largest true gap between two.

    Every pair must be within the margin, so the upper bounds need no correction (an intersection-union
    test). Any one pair can refute the claim, so the lower bounds are simultaneous.
    """
    points = sorted(samples)
    pairs = {(x, y): difference(samples[x], samples[y], paired) for x, y in combinations(points, 2)}
    sizes = {key: abs(pair.estimate) for key, pair in pairs.items()}
    gap = max(sizes.values())
    if min(pair.seeds for pair in pairs.values()) < MIN_SEEDS:
        verdict = verdict_on(
            Interval(gap), "inconclusive", f"{subject} is {number(gap)}, but {TOO_FEW_SEEDS}"
        )
        return replace(verdict, margin=margin)

    alone, together = (
        {key: float(critical_value(pair.freedom, comparisons)) * pair.error for key, pair in pairs.items()}
        for comparisons in (1, len(pairs))
    )
    low = max(0.0, *(sizes[key] - together[key] for key in pairs))
    high = max(sizes[key] + alone[key] for key in pairs)
    outcome: Outcome
    if high < margin:
        outcome, reading, needed = "supported", "so every pair is within", None
    elif low > margin:
        outcome, reading, needed = "refuted", "so at least one pair is beyond", None
    else:
        outcome, reading, needed = (
            "inconclusive",
            "which could be either side of",
            _seeds_needed(pairs, margin),
        )
    interval = Interval(gap, low, high)
    sentence = f"{subject} is {in_sentence(interval)}, {reading} the margin of {number(margin)}"
    # The widest range is picked from many, so short of the whole grid it needs simultaneous bounds.
    bounds = {key: sizes[key] + (alone if outcome == "supported" else together)[key] for key in pairs}
    widths = {
        "decades_shown": _widest(points, bounds, margin),
        "decades_seen": _widest(points, sizes, margin),
    }
    verdict = replace(verdict_on(interval, outcome, sentence, needed), margin=margin, details=widths)

    runs = min(sum(map(len, sample.values())) for sample in samples.values())
    if outcome == "supported" and (unseen := 1 - 0.05 ** (1 / runs)) > margin:
        return verdict.noting(
            f"With {runs} runs a setting, a failure that strikes up to {unseen:.0%} of runs could have gone "
            "unseen, and the interval does not allow for one."
        )
    return verdict


def _seeds_needed(pairs: Pairs, margin: float) -> int | None:
    """One pair beyond the margin would settle it; within the margin, it takes all of them."""
    if beyond := [pair for pair in pairs.values() if abs(pair.estimate) > margin]:
        needs = [pair.seeds_to_resolve(abs(pair.estimate) - margin, len(pairs)) for pair in beyond]
        return min(filter(None, needs), default=None)
    needs = [pair.seeds_to_resolve(margin - abs(pair.estimate)) for pair in pairs.values()]
    return None if None in needs else max(filter(None, needs))


def _widest(points: list[float], gaps: Mapping[tuple[float, float], float], margin: float) -> float | None:
    """In decades, the widest unbroken range of settings in which no gap reaches the margin."""
    if points[0] <= 0:
        return None
    widest, start = 0.0, 0
    for end, point in enumerate(points):
        start = max([start, *(i + 1 for i in range(start, end) if gaps[points[i], point] >= margin)])
        widest = max(widest, math.log10(point / points[start]))
    return round(widest, 9)
