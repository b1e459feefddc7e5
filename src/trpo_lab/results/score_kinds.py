"""One comparison uses one kind of score: an evaluation beats the training curve of the very same run."""

from collections.abc import Sequence

import numpy as np

from trpo_lab.errors import UserError
from trpo_lab.results.readers.tags import is_evaluation
from trpo_lab.results.runs import Run, Score
from trpo_lab.wording import counted, listed

SHORT_CURVE = 0.9


def score_alike(runs: Sequence[Run], score: Score) -> list[str]:
    """Give the runs the best kind of score that they all have. Returns notes on where they differed."""
    runs = [run for run in runs if run.status == "finished"]
    notes = _drop_evaluations(runs, score)
    curves = [run for run in runs if run.curve]
    # A mean over episodes favours the short, early ones; a mean over iterations does not.
    if len({"budget" if run.budget else run.logged_as for run in curves}) > 1:
        for run in (run for run in curves if run.curve.steps[-1] > 0):
            run.mean = run.curve.mean_over(run.budget or run.curve.steps[-1])
    if score == "mean" and any(len(run.curve) > 1 for run in curves):
        _refuse_single_numbers(runs)
    return [*notes, *_notes_on_short_curves(curves)]


def _refuse_single_numbers(runs: Sequence[Run]) -> None:
    once = [run for run in runs if len(run.curve) == 1 and is_evaluation(run.logged_as)]
    bare = [run for run in runs if not run.curve and not run.budget and run.mean is None]
    if once or bare:
        raise UserError(
            f"Runs of {_arms(once + bare)} have one {'evaluation' if once else 'number'} each, which cannot "
            "be compared with the mean of a curve. Compare final scores."
        )


def kind_of_score(run: Run, score: Score) -> str:
    if score == "final" and run.is_evaluated:
        return "final evaluation"
    if run.status != "finished":
        return ""
    if not run.curve:
        if score == "mean" or not run.logged_as:
            return "as given"
        return "evaluation, as given" if is_evaluation(run.logged_as) else "end of the curve, as given"
    curve = "evaluation curve" if is_evaluation(run.logged_as) else "curve"
    if score == "final":
        return f"last tenth of the {curve}"
    return f"mean of the {curve}, over {'steps' if run.budget or run.mean is not None else 'its points'}"


def _is_of_evaluations(run: Run) -> bool:
    return run.is_evaluated or is_evaluation(run.logged_as)


def _drop_evaluations(runs: Sequence[Run], score: Score) -> list[str]:
    evaluated = [run for run in runs if _is_of_evaluations(run)]
    # A bare number is its author's final score, of either kind, unless others have it beside an evaluation.
    is_training = any(not run.curve and not run.identity and run.metrics for run in evaluated)
    trained = [
        run for run in runs if not _is_of_evaluations(run) and (run.curve or run.logged_as or is_training)
    ]
    if not evaluated or not trained:
        return []
    if stuck := [
        run
        for run in evaluated
        if is_evaluation(run.logged_as) or not (run.curve or run.metrics or run.budget)
    ]:
        raise UserError(
            f"Runs of {_arms(stuck)} have only evaluations, and runs of {_arms(trained)} only training "
            "returns. One comparison takes one kind of score: choose it with the metric train/return or "
            "eval/return."
        )
    for run in evaluated:
        run.final, run.is_evaluated = None if run.curve else run.metrics.get("train/return"), False
    if score == "mean":
        return []
    return [
        f"Runs of {_arms(trained)} have no final evaluation, so all runs are scored by their training "
        "returns."
    ]


def _arms(runs: Sequence[Run]) -> str:
    return listed(dict.fromkeys(run.arm for run in runs))


def _notes_on_short_curves(runs: Sequence[Run]) -> list[str]:
    last_steps: dict[str, list[float]] = {}
    for run in runs:
        if not run.budget:
            last_steps.setdefault(run.env, []).append(run.curve.steps[-1])
    return [
        f"On {env} the curves end between steps {min(steps):,.0f} and {max(steps):,.0f}: "
        f"{counted(short, 'run')} had less experience than the longest. Each is scored on its own curve."
        for env, steps in last_steps.items()
        if (short := int(np.sum(np.array(steps) < SHORT_CURVE * max(steps))))
    ]
