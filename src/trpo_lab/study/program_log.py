"""An outside program's log, as the records of a run. A worker calls this when the program has ended."""

import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from trpo_lab.errors import UserError
from trpo_lab.execution.messages import RunReport
from trpo_lab.results.readers.files import read_paths
from trpo_lab.results.readers.request import Request
from trpo_lab.results.readers.tags import is_evaluation
from trpo_lab.tracking.run_folder import Record
from trpo_lab.verdicts.likeness import SHORTER
from trpo_lab.wording import listed

MOST_POINTS = 500
"""A log of single episodes is averaged in this many windows of the budget, as our iterations average."""
_TRAINING, _EVALUATION = "train/return", "eval/return"


def read_log(folder: Path, parameters: dict[str, Any]) -> RunReport:
    budget = parameters["steps"]
    if not any(path.is_file() for path in folder.rglob("*")):
        raise UserError(
            "The program wrote no log. It must write one under {out}, or under its working directory if "
            "its command has no {out}."
        )
    training = _training_returns(folder, parameters.get("command.columns", {}))
    has_diverged = not np.isfinite(training.iloc[-1])
    last = training.index[-1]
    if last * SHORTER > budget or (last < SHORTER * budget and not has_diverged):
        raise UserError(
            f"The program's log ends at step {last:,.0f}, more than a tenth from the budget of {budget:,}. "
            "It must train for {steps} steps of the environment. If its rollouts or episodes are that long, "
            "raise steps."
        )
    metrics: dict[int, dict[str, float]] = defaultdict(dict)
    for name, curve in ((_TRAINING, training), (_EVALUATION, _evaluations(folder, budget))):
        finite = curve[np.isfinite(curve)]
        for _, window in finite.groupby(np.ceil(finite.index * MOST_POINTS / budget)):
            value = window.mean() if name == _TRAINING else window.iloc[-1]
            metrics[int(window.index[-1])][name] = float(value)
        has_diverged |= len(curve) > 0 and not np.isfinite(curve.iloc[-1])
    now = int(time.time() * 1000)
    records = [
        Record(iteration=number, step=step, time=now, metrics=metrics[step])
        for number, step in enumerate(sorted(metrics) or [int(last)])
    ]
    status: Any = "diverged" if has_diverged else "finished"
    return RunReport(records, status=status, no_state_because="it is an outside program")


def _training_returns(folder: Path, columns: dict[str, str]) -> pd.Series:
    # SB3's other logs hold a mean over the last 100 episodes, which lags behind the policy.
    with suppress(UserError):
        if not columns:
            return _curve(folder, Request(metric="monitor/r"))[0]
    try:
        curve, tag = _curve(folder, Request(columns))
    except UserError as error:
        files = listed(sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()))
        reason = str(error).replace(str(folder), "{out}")
        raise UserError(
            f"The program's log ({files}) cannot be read. {reason} An arm's 'columns' stands for --columns."
        ) from None
    if is_evaluation(tag):
        raise UserError(
            f"The program's log has only evaluations ('{tag}'). It needs its training returns too."
        )
    return curve


def _evaluations(folder: Path, budget: int) -> pd.Series:
    """None unless the last was made when the budget was spent: an earlier one is not of the final policy."""
    with suppress(UserError):
        curve, tag = _curve(folder, Request(metric=_EVALUATION))
        # The steps of an evaluation's monitor are its own, not those of the training.
        if curve.index[-1] >= budget and tag != "eval_monitor/r":
            return curve
    return pd.Series([], index=pd.Index([], dtype=float), dtype=float)


def _curve(folder: Path, request: Request) -> tuple[pd.Series, str]:
    """Its values by step, and the tag that they were logged under."""
    reading = read_paths([folder], request)
    frame, column = reading.frame, request.metric or "return"
    if (runs := sum(source.runs for source in reading.sources)) > 1:
        raise UserError(f"It holds {runs} runs, and the program is to train one.")
    if "step" not in frame or (points := frame.dropna(subset=["step", column])).empty:
        raise UserError("It has no return at any step. Did no episode end?")
    return points.groupby("step")[column].mean().astype(float), reading.sources[0].metric
