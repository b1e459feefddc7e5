"""Our own runs, read back from the tracker."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

from trpo_lab.config.limits import LARGEST_RETURN
from trpo_lab.config.parameters import Parameters
from trpo_lab.errors import UserError, nearest
from trpo_lab.results.curves import Curve
from trpo_lab.results.filters import Filter, matching
from trpo_lab.results.naming import CODE_DIGITS, canonical, name_by_overrides, split_mixed_arms
from trpo_lab.results.presets import preset_scales
from trpo_lab.results.runs import NO_CURVE, Metric, Results, Run
from trpo_lab.tracking.records import PlannedRun, SweepRecord, TrackedRun
from trpo_lab.wording import listed, one_line

if TYPE_CHECKING:
    from trpo_lab.tracking.reader import Reader

type History = Callable[[Run, str], Curve]
"""One metric of one run, through its training."""


def open_experiment(name: str | None, uri: str | None = None) -> tuple[Reader, str]:
    """Without a name: the experiment that was used last."""
    from trpo_lab.tracking.reader import Reader  # MLflow takes seconds to import; files do not need it.

    reader = Reader(uri)
    if name is None and not (name := next(reversed(reader.experiments()), None)):
        raise UserError("MLflow holds no sweep yet.")
    return reader, name


def history_from(reader: Reader) -> History:
    read = cache(lambda run_id, metric: Curve.of(*reader.history(run_id, metric)))
    return lambda run, metric: read(run.run_id, metric)


def sweep_results(
    reader: Reader, record: SweepRecord, normalize: bool = True, where: Filter | None = None
) -> Results:
    """Every run that the sweep asked for, but for a study's tuning, whether or not it has a result."""
    tracked = {run.identity: run for run in reader.runs(record.experiment)}
    planned = [run for run in record.runs if run.labels.get("phase") != "tuning"]
    if not planned:
        raise UserError(
            f"The sweep {record.id} stopped before any run but its tuning. Run it again: {record.command}"
        )
    planned = matching(planned, where or {})
    runs = [_run(plan, tracked.get(plan.identity)) for plan in planned]
    if record.study is None:
        name_by_overrides(runs, [plan.overrides for plan in planned])
    for run, plan in zip(runs, planned, strict=True):
        run.labels = {} if record.study is None else plan.labels
        run.arm = one_line(plan.labels.get("name", run.arm))
        run.factors = plan.labels.get("factors", run.factors)
        run.settings, run.unread = {**plan.unread, **plan.settings}, plan.unread
    results = _with_curves(reader, runs, normalize)
    results.trials = {
        plan.labels["trial"]: run.arm
        for run, plan in zip(runs, planned, strict=True)
        if "trial" in plan.labels
    }
    return results


def experiment_results(
    reader: Reader, experiment: str, normalize: bool = True, where: Filter | None = None
) -> Results:
    """Every run of the experiment, whichever sweep made it."""
    tracked = sorted(reader.runs(experiment), key=lambda run: (run.seed, canonical(run.settings)))
    tracked = matching(tracked, where or {})
    runs = [_run(run, run) for run in tracked]
    # One configuration can have been asked for in several ways; the shortest names all its seeds.
    wordings: dict[str, Parameters] = {}
    for run in sorted(tracked, key=lambda run: len(run.overrides)):
        wordings.setdefault(canonical(run.settings), run.overrides)
    name_by_overrides(runs, [wordings[canonical(run.settings)] for run in tracked])
    return _with_curves(reader, runs, normalize)


def with_metric(reader: Reader, results: Results, metric: Metric) -> Results:
    """The same runs, with this metric for their curves. Only a return keeps the environment's scale."""
    logged = {name for run in results.runs for name in run.metrics}
    if metric.name not in logged:
        raise UserError(f"No run has logged '{metric.name}'. {nearest(metric.name, logged)}")
    history, runs = history_from(reader), []
    for run in results.runs:
        curve = NO_CURVE if run.status == "missing" else history(run, metric.name)
        run = replace(run, curve=curve, final=None, is_evaluated=False, logged_as=metric.name)
        runs.append(run if metric.is_return else replace(run, floor=None, reference=None))
    return replace(results, runs=runs, metric=metric)


def planned_run(plan: PlannedRun | TrackedRun) -> Run:
    """Missing, until it is given an outcome."""
    floor, reference = scale = plan.floor, plan.reference
    changed = {key.partition(".")[2].partition(".")[0] for key in plan.overrides if key.startswith("env.")}
    if (
        "kwargs" in changed
        and not {"floor", "reference"} & changed
        and scale == preset_scales().get(plan.env)
    ):
        floor = reference = None  # format 1 recorded the preset's scale for a task that was no longer its own
    return Run(
        arm="",
        env=one_line(plan.env),
        seed=plan.seed,
        status="missing",
        budget=plan.budget or None,
        floor=floor,
        reference=reference,
        identity=plan.identity,
        settings=plan.settings,
    )


def record_outcome(run: Run, status: str, final: float | None) -> None:
    if status == "diverged":
        run.status = "diverged"
    elif status == "finished" and final is not None:
        run.status, run.final = ("finished", final) if abs(final) <= LARGEST_RETURN else ("diverged", None)
        run.is_evaluated = run.final is not None
    elif status == "finished" and "command" in run.settings:
        run.status = "finished"  # an outside program need not evaluate


def _run(plan: PlannedRun | TrackedRun, tracked: TrackedRun | None) -> Run:
    run = planned_run(plan)
    if tracked is not None:
        run.run_id, run.code, run.metrics = tracked.run_id, tracked.code, tracked.metrics
        run.behaviour, run.configuration = tracked.behaviour, tracked.configuration
        record_outcome(run, tracked.status, tracked.metrics.get("eval/return"))
    return run


def _with_curves(reader: Reader, runs: list[Run], normalize: bool) -> Results:
    split_mixed_arms(runs)
    runs = list({(run.arm, run.identity): run for run in runs}.values())
    history = history_from(reader)
    for run in runs:
        if run.status != "missing" and "train/return" in run.metrics:
            run.curve = history(run, "train/return")
    return Results(runs, paired=True, normalize=normalize, notes=_notes_on_code(runs))


def _notes_on_code(runs: Sequence[Run]) -> list[str]:
    codes: dict[str, set[str]] = {}
    for run in runs:
        if run.code:
            codes.setdefault(run.env, set()).add(run.code[:CODE_DIGITS])
    return [
        f"The runs on {env} were trained by different code ({listed(sorted(found))}). No arm mixes them, "
        "but a difference between arms may come from the code."
        for env, found in codes.items()
        if len(found) > 1
    ]
