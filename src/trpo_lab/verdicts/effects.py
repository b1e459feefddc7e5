"""Which keys of a grid matter, and whether what one of them does depends on another."""

import math
from dataclasses import replace
from itertools import combinations

import numpy as np

from trpo_lab.results.design import Design
from trpo_lab.results.runs import DEFAULT_MARGIN, Results, Score
from trpo_lab.stats.decisions import EITHER_WAY
from trpo_lab.stats.interactions import bet_on_contrast, contrast, largest_contrast
from trpo_lab.verdicts.caveats import account_for_runs
from trpo_lab.verdicts.duel import Duel, why_no_mean
from trpo_lab.verdicts.likeness import why_unlike
from trpo_lab.verdicts.measure import Measure, on_scale, score_measure
from trpo_lab.verdicts.verdict import Verdict, all_together, judge_lead, untestable
from trpo_lab.wording import listed

METHOD = (
    "A key's main effect is the lead of its best value over its worst, averaged over the other keys and the "
    "environments, with each seed as one observation. An interaction is the largest change in the lead of "
    "one value of a key over another, between two values of a second key. The data chose these values, so "
    "the evidence is divided by the number of choices that there were."
)


def judge_effects(design: Design, score: Score, margin: float | None = None) -> list[Verdict]:
    measure = score_measure(score, design.results.metric)
    verdicts = [_main_effect(design, key, score, measure, margin) for key in design.levels]
    verdicts += [_interaction(design, *keys, measure, margin) for keys in combinations(design.levels, 2)]
    return all_together(verdicts, len(verdicts))


def _main_effect(design: Design, key: str, score: Score, measure: Measure, margin: float | None) -> Verdict:
    results, name = design.results, f"Main effect of {key}"
    means = {level: design.mean_at({key: level}, score).estimate for level in design.levels[key]}
    known = {level: mean for level, mean in means.items() if mean is not None}
    if len(known) < 2:
        reason = f"Fewer than two values of {key} have a score in every combination."
        return replace(untestable(reason), name=name)
    best, *_, worst = sorted(known, key=known.__getitem__, reverse=not measure.lower_is_better)
    others = [other for other in design.levels if other != key]
    # Each combination of the other keys stands as an environment, over which a duel averages seed by seed.
    runs = [
        replace(
            run,
            arm=f"{key}={level}",
            env=" ".join([run.env, *(f"{other}={design.cells[arm][other]}" for other in others)]),
        )
        for level in (best, worst)
        for arm in design.arms_at({key: level})
        for run in results.runs_of(arm)
    ]
    strata = Results(runs, paired=True, normalize=results.normalize, metric=results.metric)
    a, b = strata.arms
    duel = Duel(strata, a, b, measure, margin=margin, among=math.comb(len(means), 2))
    verdict = duel.overall()
    if verdict.by == "mean":
        verdict = replace(verdict, other=duel.overall("rank"))
    if left_out := [f"{key}={level}" for level in means if level not in known]:
        verdict = verdict.noting(f"Left out, as some combination has no score there: {listed(left_out)}.")
    return replace(verdict, name=name, claim=f"{a} beats {b}, averaged over {listed(others)}")


def _interaction(design: Design, row: str, column: str, measure: Measure, margin: float | None) -> Verdict:
    results, envs, arms = design.results, design.environments, list(design.cells)
    name = f"Interaction of {row} and {column}"
    scales = {env: measure.scale(run for arm in arms for run in results.arms[arm][env]) for env in envs}
    planned = [{run.seed for run in results.arms[arm][env]} for arm in arms for env in envs]
    seeds = sorted(set.intersection(*planned), key=str)
    if reason := why_unlike(results, arms, envs) or why_no_mean(measure, scales):
        return replace(untestable(reason), name=name)
    if not seeds:
        return replace(untestable("The combinations have no seed in common."), name=name)

    def cell(values: dict[str, str]) -> list[list[float]]:
        strata = [
            on_scale(measure.merits(results.arms[arm][env]), scale)
            for arm in design.arms_at(values)
            for env, scale in scales.items()
            if scale
        ]
        return [[stratum[seed] for seed in seeds] for stratum in strata]

    rows, columns = design.levels[row], design.levels[column]
    scores = np.array([[cell({row: here, column: there}) for there in columns] for here in rows])
    if np.isnan(scores).all(axis=-1).any():
        return replace(untestable(f"Some combination has no run with a {measure.name}."), name=name)
    means = np.nanmean(scores, axis=-1).mean(axis=-1)
    first, second, here, there = corners = largest_contrast(means)
    low, high = (np.nan_to_num(scores, nan=end).mean(axis=2) for end in (0.0, 1.0))
    a, b = (f"{row}={rows[at]}" for at in (first, second))
    c, d = (f"{column}={columns[at]}" for at in (here, there))
    verdict = judge_lead(
        bet_on_contrast(low, high, corners),
        float(contrast(means, means, corners)),
        len(seeds),
        f"In normalised {measure.name}, the lead of {a} over {b} at {c}, less that at {d},",
        (results.normalize and margin) or DEFAULT_MARGIN,
        EITHER_WAY,
    )
    cells = [{row: rows[i], column: columns[j]} for i in (first, second) for j in (here, there)]
    compared = [arm for values in cells for arm in design.arms_at(values)]
    verdict = replace(
        verdict,
        by="mean",
        name=name,
        claim=f"{a} leads {b} by more at {c} than at {d}",
        seeds={arm: dict.fromkeys(envs, len(seeds)) for arm in compared},
    )
    return account_for_runs(verdict, results, compared, measure, envs)
