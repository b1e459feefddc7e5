"""Other people's results as runs, on the scales that their environments' presets state."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from trpo_lab.errors import UserError
from trpo_lab.results.frames import runs_of_frame
from trpo_lab.results.presets import preset_scales, share_scales
from trpo_lab.results.readers.part import UNNAMED_ENVIRONMENT
from trpo_lab.results.readers.reading import Reading
from trpo_lab.results.readers.tags import is_evaluation, is_return
from trpo_lab.results.runs import Metric, Results, Run, Score
from trpo_lab.results.score_kinds import score_alike
from trpo_lab.results.tracked import with_metric
from trpo_lab.wording import listed

if TYPE_CHECKING:
    from trpo_lab.tracking.reader import Reader


def imported_runs(
    reading: Reading, metric: str | None, notes: list[str], ours: Sequence[Run] = ()
) -> list[Run]:
    runs = runs_of_frame(reading.frame, notes, metric)
    if metric is None or is_return(metric):
        share_scales([*ours, *runs], preset_scales())
    return runs


def imported_results(
    reading: Reading, score: Score, metric: Metric | None = None, normalize: bool = True
) -> Results:
    notes = reading.warnings()
    runs = imported_runs(reading, metric.name if metric else None, notes)
    notes += score_alike(runs, score)
    metric = metric or _evaluations_if_only_those(runs)
    return Results(
        runs, paired=False, normalize=normalize, notes=notes, method=reading.account(), metric=metric
    )


def joined_results(
    reader: Reader, ours: Results, reading: Reading, score: Score, metric: Metric | None = None
) -> Results:
    """Our runs beside theirs. Where they have only curves of evaluations, we give ours."""
    notes = [*ours.notes, *reading.warnings()]
    theirs = imported_runs(reading, metric.name if metric else None, notes, ours.runs)
    our_envs, their_envs = (dict.fromkeys(run.env for run in runs) for runs in (ours.runs, theirs))
    if our_envs.keys().isdisjoint(their_envs):
        remedy = (
            f" Say which it is, as in --env {shlex.quote(min(our_envs))}."
            if UNNAMED_ENVIRONMENT in their_envs
            else ""
        )
        raise UserError(f"Our runs are on {listed(our_envs)}, and theirs on {listed(their_envs)}.{remedy}")
    if metric := metric or _evaluations_if_only_those(theirs):
        ours = with_metric(reader, ours, metric)
    for run in theirs:
        run.arm, run.identity = run.arm + " (imported)" * (run.arm in ours.arms), None
        run.settings = run.settings or {"env": run.env}  # As registered, so unlike ours with env.kwargs.
    runs = [*ours.runs, *theirs]
    notes += score_alike(runs, score)
    return replace(ours, runs=runs, paired=None, notes=notes, method=reading.account())


def _evaluations_if_only_those(runs: Sequence[Run]) -> Metric | None:
    return Metric("eval/return") if any(run.curve and is_evaluation(run.logged_as) for run in runs) else None
