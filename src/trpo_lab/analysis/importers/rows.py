"""Rows of arm, environment, seed, step and return, as runs."""

import numpy as np
import pandas as pd

from trpo_lab.analysis.curves import Curve
from trpo_lab.analysis.importers.columns import unify
from trpo_lab.analysis.presets import preset_scales
from trpo_lab.analysis.results import Run
from trpo_lab.analysis.wording import counted, listed, one_line
from trpo_lab.errors import UserError
from trpo_lab.spec.limits import MAX_RUNS

MAX_ARMS = 2_000
MAX_ENVIRONMENTS = 2_000
SHORT_CURVE = 0.9
_NO_RESULT = {"missing", "failed", "crashed", "killed", "running", "unfinished"}
_FINISHED = {"finished", "complete", "completed", "done", "ok", "success", ""}


def runs_of_rows(rows: pd.DataFrame, notes: list[str]) -> list[Run]:
    if "last_step" in rows:
        rows = _as_of_the_cut(rows, notes)
    groups = rows.groupby(["arm", "env", "seed"], sort=False).ngroup().to_numpy()
    refuse_too_many(groups.max() + 1, "run", MAX_RUNS)
    order = np.argsort(groups, kind="stable")
    ends = np.cumsum(np.bincount(groups))
    lasts = rows.iloc[order[ends - 1]].to_dict("records")
    series = {name: rows[name].to_numpy() for name in ("step", "return", "eval_return") if name in rows}
    runs = [
        _run(last, {name: values[members] for name, values in series.items()})
        for last, members in zip(lasts, np.split(order, ends[:-1]), strict=True)
    ]
    finished = np.array([run.status == "finished" for run in runs])[groups]
    if skipped := int(np.isinf(series["return"][finished]).sum()):
        notes.append(f"Skipped: {counted(skipped, 'return')} of nan or inf inside a curve that went on.")
    statuses = {_status(last) for last, run in zip(lasts, runs, strict=True) if run.status == "finished"}
    if unknown := [f"'{one_line(status)}'" for status in sorted(statuses - _FINISHED)]:
        notes.append(
            f"Runs with the status {listed(unknown)} count as finished. Write 'failed' or 'diverged' for "
            "those that did not finish."
        )
    return runs


def _as_of_the_cut(rows: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Where an arm's curves from `load` were cut short, what happened after the cut does not count.

    The cut is the arm's last step, not each run's own, so thinning the rows hides no earlier divergence.
    """
    cells = [rows["arm"], rows["env"]]
    cut = rows["step"].groupby(cells).transform("max")
    goes_on = rows["last_step"] > cut
    diverges_later = goes_on & (rows["status"] == "diverged")
    if later := len(rows[diverges_later].drop_duplicates(["arm", "env", "seed"])):
        notes.append(f"Scored by the curve: {counted(later, 'run')} that diverged after these rows end.")
    rows = rows.assign(status=rows["status"].astype("str").mask(diverges_later, "finished"))
    if "budget" in rows:
        rows["budget"] = rows["budget"].clip(upper=cut.where(goes_on.groupby(cells).transform("any")))
    return rows


def refuse_too_many(count: int, noun: str, limit: int) -> None:
    if count > limit:
        raise UserError(f"These results hold {counted(count, noun)}; the limit is {limit:,}.")


def _status(row: dict) -> str:
    return "" if pd.isna(status := row.get("status")) is True else str(status).strip().lower()


def _run(row: dict, series: dict[str, np.ndarray]) -> Run:
    run, returns = Run(row["arm"], row["env"], row["seed"]), series["return"]
    if "step" in series:
        run.curve = Curve.of(series["step"], returns)
        returns = returns[np.argsort(series["step"], kind="stable")]
    stated: np.ndarray = series["eval_return"][~np.isnan(series["eval_return"])] if "eval_return" in series else []
    written = np.append(returns[~np.isnan(returns)], stated)
    status = _status(row)
    if status == "diverged" or (len(written) and np.isinf(written[-1])):
        run.status = "diverged"
    elif status in _NO_RESULT or not len(written):
        run.status = "missing"
    elif len(stated) or not run.curve:
        run.final = float(written[-1])
        # Only a run that is here to its evaluation is known to have stopped where its curve does.
        run.budget = row["budget"] if len(stated) and row.get("budget", 0) > 0 else None
    if np.isfinite([row.get("floor", np.nan), row.get("reference", np.nan)]).all():
        run.floor, run.reference = row["floor"], row["reference"]
    run.identity = row["identity"] if isinstance(row.get("identity"), str) and row["identity"] else None
    return run


def finish_runs(runs: list[Run]) -> list[str]:
    """Unify the spellings of names across files and look up presets. Returns warnings for the reader."""
    notes: list[str] = []
    for role, noun, limit in (("arm", "arm", MAX_ARMS), ("env", "environment", MAX_ENVIRONMENTS)):
        names = unify((getattr(run, role) for run in runs), notes)
        refuse_too_many(len(names), noun, limit)
        for run in runs:
            setattr(run, role, names[getattr(run, role)])

    scales: dict[str, tuple[float | None, float | None]] = {}
    for run in runs:
        scale = run.floor, run.reference
        if run.floor is not None and scales.setdefault(run.env, scale) != scale:
            notes.append(f"{run.env} is given several floors or references. The first are used for all runs.")
    scales = preset_scales() | scales

    seen, last_steps = set(), dict[str, list[float]]()
    for run in runs:
        if (key := (run.arm, run.env, run.seed)) in seen:
            raise UserError(
                f"The run of {run.arm} on {run.env} with seed {run.seed} is given twice. Pass it once, "
                "or give different runs different seeds."
            )
        seen.add(key)
        run.floor, run.reference = scales.get(run.env, (None, None))
        if run.status == "finished" and run.curve and run.final is None:
            last_steps.setdefault(run.env, []).append(run.curve.steps[-1])
    for env, steps in last_steps.items():
        if short := int(np.sum(np.array(steps) < SHORT_CURVE * max(steps))):
            notes.append(
                f"On {env} the curves end between steps {min(steps):,.0f} and {max(steps):,.0f}: "
                f"{counted(short, 'run')} had less experience than the longest. Each is scored on its own "
                "curve."
            )
    return list(dict.fromkeys(notes))
