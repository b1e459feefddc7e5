"""A tidy frame as runs, and runs as a tidy frame. Labels and numbers are taken as they are."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from trpo_lab.config.limits import LARGEST_RETURN, MAX_RUNS
from trpo_lab.config.parameters import TASK_KEYS
from trpo_lab.errors import UserError
from trpo_lab.results.curves import Curve
from trpo_lab.results.readers.names import find
from trpo_lab.results.readers.part import UNNAMED_ENVIRONMENT
from trpo_lab.results.readers.tags import is_evaluation, is_return
from trpo_lab.results.runs import Run
from trpo_lab.wording import counted, listed, one_line

MAX_ARMS = 2_000
MAX_ENVIRONMENTS = 2_000
RUN = ["arm", "env", "seed"]
_OTHER_NAMES = {"arm": "algorithm", "env": "task", "seed": "run", "step": "step", "return": "score"}
_OF_THE_RETURN = ("eval_return", "mean_return")
_NUMBERS = ("step", "return", *_OF_THE_RETURN, "floor", "reference", "last_step", "steps")
_NO_RESULT = {"missing", "failed", "crashed", "killed", "running", "unfinished"}
_FINISHED = {"finished", "complete", "completed", "done", "ok", "success", ""}


def runs_of_frame(frame: pd.DataFrame, notes: list[str], metric: str | None = None) -> list[Run]:
    """In order of first appearance. A run's curve is the column `metric`, or else its return."""
    rows = _rows(frame, metric)
    if {"step", "status", "last_step"} <= set(rows):
        rows = _as_of_the_cut(rows, notes)
    groups = run_numbers(rows)
    _refuse_too_many(groups.max() + 1, "run", MAX_RUNS)
    _refuse_repeats(rows, groups)
    order = np.argsort(groups, kind="stable")
    ends = np.cumsum(np.bincount(groups))
    lasts = rows.iloc[order[ends - 1]].to_dict("records")
    series = {name: rows[name].to_numpy() for name in ("step", "return", "eval_return") if name in rows}
    runs = [
        _run(last, {name: values[members] for name, values in series.items()})
        for last, members in zip(lasts, np.split(order, ends[:-1]), strict=True)
    ]
    _refuse_too_many(len({run.arm for run in runs}), "arm", MAX_ARMS)
    _refuse_too_many(len({run.env for run in runs}), "environment", MAX_ENVIRONMENTS)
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


def run_numbers(rows: pd.DataFrame) -> np.ndarray:
    return np.asarray(rows.groupby(RUN, sort=False).ngroup().to_numpy())


def _rows(frame: pd.DataFrame, metric: str | None) -> pd.DataFrame:
    """The columns that are read, under their own names."""
    frame = frame.reset_index(drop=not any(frame.index.names), allow_duplicates=True)
    if frame.empty:
        raise UserError("The frame has no rows.")
    names = [name for name in frame if isinstance(name, str)]
    found = {
        role: role if role in names else find([role, other], names) for role, other in _OTHER_NAMES.items()
    }
    others = ["status", "identity", "logged_as", "last_step", *(["steps"] if "identity" in names else [])]
    others += [name for name in names if name.startswith(TASK_KEYS) or name == "behaviour"]
    others += [
        *(["floor", "reference"] if not metric or is_return(metric) else []),
        *([] if metric else _OF_THE_RETURN),
    ]
    if metric:
        stand_in = {"train/return": found["return"], "eval/return": "eval_return"}.get(metric)
        found["return"] = next((name for name in (metric, stand_in) if name in names), None)
    if not found["return"]:
        remedy = (
            "Pass the same metric to load or read." if metric else "Name the one to compare with metric=."
        )
        raise UserError(
            f"The frame has no column '{metric or 'return'}'. It has {listed(names, 20)}. {remedy}"
        )
    if not found["arm"]:
        raise UserError(f"The frame has no column 'arm'. It has {listed(names, 20)}.")
    columns = {role: name for role, name in found.items() if name} | {
        name: name for name in others if name in names
    }
    if twice := [name for name in columns.values() if names.count(name) > 1]:
        raise UserError(f"The frame has more than one column called '{twice[0]}'.")
    rows = pd.DataFrame({role: _column(frame[name], role) for role, name in columns.items()})
    if metric and is_evaluation(metric):
        rows["logged_as"] = metric
    if "env" not in rows:
        rows["env"] = UNNAMED_ENVIRONMENT
    if "seed" not in rows:
        rows["seed"] = 0 if "step" in rows else rows.groupby(["arm", "env"]).cumcount()
    return rows


def _column(cells: pd.Series, role: str) -> pd.Series:
    if role in RUN and (empty := cells.isna()).any():
        raise UserError(f"The frame, row {empty.argmax() + 1} has nothing in the column '{cells.name}'.")
    if role in ("arm", "env"):
        return cells.astype("str")
    if role not in _NUMBERS:
        return cells
    cells = cells.infer_objects()
    if not pd.api.types.is_numeric_dtype(cells) and cells.notna().any():
        raise UserError(f"The frame's column '{cells.name}' holds {cells.dtype}, not numbers.")
    values = pd.Series(cells.to_numpy(float, na_value=np.nan))
    if (huge := np.isfinite(values) & (values.abs() > LARGEST_RETURN)).any():
        raise UserError(f"The frame, row {huge.argmax() + 1}: '{cells.name}' is beyond {LARGEST_RETURN:g}.")
    return values


def _refuse_repeats(rows: pd.DataFrame, groups: np.ndarray) -> None:
    keys = pd.DataFrame({"run": groups, **({"step": rows["step"]} if "step" in rows else {})})
    if (repeated := keys.duplicated()).any():
        raise UserError(
            f"The frame, row {repeated.argmax() + 1} has the same {listed([*RUN, *keys.columns[1:]])} as an "
            "earlier row. Give each run a seed of its own, and each point of a curve a step."
        )
    if "step" in rows:
        is_curve = np.bincount(groups)[groups] > 1
        has_no_step = (rows["step"] < 0) | np.isinf(rows["step"]) | (rows["step"].isna() & is_curve)
        if (bad := has_no_step & np.isfinite(rows["return"])).any():
            raise UserError(
                f"The frame, row {bad.argmax() + 1} has a return, but its step is empty or negative."
            )


def _as_of_the_cut(rows: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Where an arm's curves from `load` were cut short, what happened after the cut does not count.

    The cut is the arm's last step, not each run's own, so thinning the rows hides no earlier divergence.
    """
    cells = [rows["arm"], rows["env"]]
    cut = rows["step"].groupby(cells).transform("max")
    goes_on = rows["last_step"] > cut
    diverges_later = goes_on & (rows["status"] == "diverged")
    if later := len(rows[diverges_later].drop_duplicates(RUN)):
        notes.append(f"Scored by the curve: {counted(later, 'run')} that diverged after these rows end.")
    rows = rows.assign(status=rows["status"].astype("str").mask(diverges_later, "finished"))
    if "steps" in rows:
        rows["steps"] = rows["steps"].clip(upper=cut.where(goes_on.groupby(cells).transform("any")))
    return rows


def _refuse_too_many(count: int, noun: str, limit: int) -> None:
    if count > limit:
        raise UserError(f"These results hold {counted(count, noun)}; the limit is {limit:,}.")


def _status(row: Mapping[Any, Any]) -> str:
    return "" if pd.isna(status := row.get("status")) is True else str(status).strip().lower()


def _text(row: Mapping[Any, Any], name: str) -> str | None:
    return value if isinstance(value := row.get(name), str) and value else None


def _run(row: Mapping[Any, Any], series: dict[str, np.ndarray]) -> Run:
    run, returns = Run(row["arm"], row["env"], row["seed"]), series["return"]
    if "step" in series and not np.isnan(series["step"]).all():
        run.curve = Curve.of(series["step"], returns)
        returns = returns[np.argsort(series["step"], kind="stable")]
    returns = returns[~np.isnan(returns)]
    stated = series.get("eval_return", np.empty(0))
    stated = stated[~np.isnan(stated)]
    written = np.append(returns, stated)
    status = _status(row)
    if status == "diverged" or (len(written) and np.isinf(written[-1])):
        run.status = "diverged"
    elif status in _NO_RESULT or not len(written):
        run.status = "missing"
    else:
        run.final = float(written[-1]) if len(stated) or not run.curve else None
        run.is_evaluated = bool(len(stated))
        if len(stated) and len(returns) and not run.curve:
            run.metrics = {"train/return": float(returns[-1])}
        run.mean = row["mean_return"] if np.isfinite(row.get("mean_return", np.nan)) else None
        # Only a run that is here to its end is known to have stopped where its curve does.
        is_whole = len(stated) or not run.curve or run.curve.steps[-1] >= row.get("last_step", np.inf)
        run.budget = row["steps"] if is_whole and row.get("steps", 0) > 0 else None
    if np.isfinite([row.get("floor", np.nan), row.get("reference", np.nan)]).all():
        run.floor, run.reference = row["floor"], row["reference"]
    run.identity, run.logged_as = _text(row, "identity"), _text(row, "logged_as")
    if run.identity:
        run.behaviour = _text(row, "behaviour")
        arguments = {key: value for key, value in row.items() if key.startswith(TASK_KEYS)}
        run.settings = {
            "env": run.env,
            **{k: v for k, v in arguments.items() if pd.isna(v) is not True and v != ""},
        }
    return run


def _groupable(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value


def tidy_frame(runs: Sequence[Run], metric: str | None = None) -> pd.DataFrame:
    """Of our own runs, whose curves are `metric`, or else their training return."""
    facts = pd.DataFrame(
        {
            **{name: getattr(run, name) for name in ("arm", "env", "seed", "status")},
            "last_step": int(run.curve.steps[-1]) if run.curve else 0,
            **({"method": run.method} if run.labels else {}),
            **{name: _groupable(run.labels[name]) for name in ("setting", "point") if name in run.labels},
            **{key: _groupable(value) for key, value in run.settings.items()},
            **{name: getattr(run, name) for name in ("floor", "reference", "identity", "code", "run_id")},
            **({"behaviour": run.behaviour} if run.behaviour else {}),
        }
        for run in runs
    )
    lengths = np.array([max(len(run.curve), 1) for run in runs])
    frame = facts.loc[facts.index.repeat(lengths)].reset_index(drop=True)
    frame.insert(
        3, "step", np.concatenate([run.curve.steps if run.curve else [0] for run in runs]).astype(int)
    )
    values = np.concatenate([run.curve.values if run.curve else [np.nan] for run in runs])
    frame.insert(4, metric or "return", values)
    if not metric:
        evaluations = np.full(len(frame), np.nan)
        evaluations[np.cumsum(lengths) - 1] = [np.nan if run.final is None else run.final for run in runs]
        frame.insert(5, "eval_return", evaluations)
    return frame
