"""Choose a setting's value from its tuning runs, and say how sure the choice is."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from trpo_lab.errors import UserError
from trpo_lab.results.runs import Results, Run, Score, count_statuses
from trpo_lab.study.declaration import Choice

RESAMPLES = 1000


def choose(arm: str, env: str, key: str, values: list[Any], runs: Sequence[Run], score: Score) -> Choice:
    """The candidate with the best mean; of equals, the one nearest the middle of the grid.

    `runs` are in the order of `values`, each value's on the same seeds.
    """
    results = Results(list(runs))
    measured = np.array([results.raw_score(run, score) for run in runs], dtype=float).reshape(len(values), -1)
    if np.isnan(measured).all():
        raise UserError(
            f"No tuning run of the arm '{arm}' on {env} has a score: they failed, or were too short for an "
            "episode to end."
        )
    # Left out, a crash would hide the seeds on which a value does worst.
    scores = np.nan_to_num(measured, nan=min(np.nanmin(measured), results.scales[runs[0].env].floor))
    scored = np.flatnonzero(~np.isnan(measured).all(axis=1))
    preferred = np.array(sorted(scored, key=lambda index: abs(2 * index + 1 - len(values))))
    means, seeds = scores.mean(axis=1), scores.shape[1]
    best = preferred[means[preferred].argmax()]
    resamples = np.random.default_rng(0).integers(seeds, size=(RESAMPLES, seeds))
    chosen_again = np.array(
        [preferred[scores[preferred][:, each].mean(axis=1).argmax()] for each in resamples]
    )
    return Choice(
        arm=arm,
        env=env,
        key=key,
        values=values,
        returns=[float(mean) if index in scored else None for index, mean in enumerate(means)],
        best=values[best],
        certainty=float(np.mean(chosen_again == best)),
        **count_statuses(runs),
    )
