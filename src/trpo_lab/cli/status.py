"""`trpo-lab status`, from the run folders alone."""

from collections import Counter, defaultdict

from trpo_lab.errors import UserError, nearest
from trpo_lab.execution.display import Display
from trpo_lab.tracking.records import PlannedRun
from trpo_lab.tracking.sync import workspace_without_runs
from trpo_lab.tracking.workspace import Workspace

_STATES = ("done", "diverged", "running", "failed", "missing")


def show_status(experiment: str | None) -> None:
    workspace, display = Workspace(), Display()
    planned: dict[str, dict[str, PlannedRun]] = defaultdict(dict)
    sweeps = workspace.sweeps()
    for sweep in sweeps:
        planned[sweep.experiment] |= {run.identity: run for run in sweep.runs}
    if not planned:
        display.say(_why_nothing(workspace))
        return
    if experiment is not None and experiment not in planned:
        raise UserError(f"No sweep here has the experiment '{experiment}'. {nearest(experiment, planned)}")

    rows, errors, unfinished = [], Counter[str](), set()
    for name in [experiment] if experiment else planned:
        counts = Counter[str]()
        for run in planned[name].values():
            folder = workspace.folder(run.identity)
            result = folder.result()
            if result.is_done:
                counts["done" if result.status == "finished" else "diverged"] += 1
            elif folder.is_claimed():
                counts["running"] += 1
            else:
                counts["failed" if result.error else "missing"] += 1
                unfinished.add((name, run.identity))
                if result.error:
                    errors[f"{run.name}: {result.error.strip().splitlines()[-1]}"] += 1
        rows.append([name, *(str(counts[state]) for state in _STATES)])
    display.table(str(workspace.root), ["experiment", *_STATES], rows)
    for error, count in errors.items():
        display.say(f"{count} failed: {error}")
    for sweep in reversed(sweeps):
        if its_own := unfinished & {(sweep.experiment, run.identity) for run in sweep.runs}:
            display.say(f"Still to train, {len(its_own)} of: {sweep.command}")
            unfinished -= its_own


def _why_nothing(workspace: Workspace) -> str:
    if workspace.folders():
        return f"The run folders in {workspace.output} have no sweep's record. `trpo-lab sync` makes one."
    if workspace.database.exists():
        return workspace_without_runs(workspace)
    return f"No sweep has run in {workspace.root}."
