"""`trpo-lab sync`: make the store hold all that the run folders do."""

from collections import defaultdict
from collections.abc import Callable

from trpo_lab.errors import SweepFailed, UserError
from trpo_lab.tracking.records import PlannedRun, SweepRecord
from trpo_lab.tracking.store import Store, plain_errors
from trpo_lab.tracking.tracker import Tracker
from trpo_lab.tracking.workspace import Workspace


def sync(say: Callable[[str], None]) -> None:
    workspace, refusals = Workspace(), []
    sweeps = _sweeps_by_experiment(workspace)
    for experiment, records in sweeps.items():
        runs = list({run.identity: run for record in reversed(records) for run in record.runs}.values())
        tracker = Tracker(workspace, experiment, say)
        try:
            for record in records:
                tracker.send_sweep(record)
            tracker.flush(runs)
        except UserError as error:  # one deleted experiment must not keep the others back
            refusals.append(error)
            continue
        finally:
            tracker.close()
        done = sum(workspace.folder(run.identity).result().is_done for run in runs)
        say(f"{experiment}: up to date, with {done} of its {len(runs)} runs done.")
    if refusals:
        raise type(refusals[0])("\n".join(map(str, refusals)))


def workspace_without_runs(workspace: Workspace) -> str:
    return (
        f"There are no run folders under {workspace.output}. If it was deleted or moved, put it back, or "
        "repeat the command that made them. What MLflow was sent is still there: `trpo-lab ui` shows it."
    )


def _sweeps_by_experiment(workspace: Workspace) -> dict[str, list[SweepRecord]]:
    """Run folders that were copied here without their sweep's record are given one."""
    records, strays = workspace.sweeps(), defaultdict(list)
    planned = {run.identity for record in records for run in record.runs}
    for folder in workspace.folders():
        if folder.identity not in planned and folder.result().is_done:
            description = folder.description()
            strays[description["experiment"]].append(PlannedRun(**{**description["plan"], "labels": {}}))
    for experiment, runs in strays.items():
        records.append(SweepRecord.new(experiment, "trpo-lab sync"))
        records[-1].runs += runs
        workspace.save_sweep(records[-1])
    if not records:
        raise UserError(workspace_without_runs(workspace))
    _follow_renames(workspace, records)
    by_experiment = defaultdict(list)
    for record in records:
        by_experiment[record.experiment].append(record)
    return by_experiment


def _follow_renames(workspace: Workspace, records: list[SweepRecord]) -> None:
    """Or a renamed experiment would be made again under its old name."""
    try:
        with plain_errors():
            store = Store(workspace, create=True)
            names = [store.experiment_of(record) for record in records]
    except UserError as error:
        raise SweepFailed(f"{error}\nEvery result is safe in its run folder.") from None
    for record, name in zip(records, names, strict=True):
        if name != record.experiment:
            record.experiment = name
            workspace.save_sweep(record)
