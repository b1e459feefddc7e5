"""rliable's scores: for each arm an array of `[run, task]`, or of `[run, task, checkpoint]`."""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from trpo_lab.config.limits import LARGEST_RETURN, MAX_RUNS
from trpo_lab.errors import UserError
from trpo_lab.results.readers.names import sounds_like_measure
from trpo_lab.results.readers.part import Part
from trpo_lab.results.readers.request import Request, UnrecognisedError
from trpo_lab.results.readers.sheet import read_text
from trpo_lab.wording import listed, one_line

FORMAT = "rliable scores"
_NOTE = "rliable's scores are often normalised already. If these are, pass --no-normalize."
_FEWEST_TASKS_FOR_A_TREND = 5


def arrays_in_json(path: Path) -> dict[str, np.ndarray]:
    try:
        content = json.loads(read_text(path))
        if isinstance(content, dict) and all(isinstance(value, list) for value in content.values()):
            return {name: np.array(value, dtype=float) for name, value in content.items()}
    except ValueError, TypeError, RecursionError, OverflowError:
        pass
    raise UnrecognisedError(f"{path} is not a JSON object of arrays of scores.")


def read(path: Path, arrays: Mapping[str, np.ndarray], request: Request) -> Part:
    if (
        request.tag
        or not arrays
        or any(a.dtype.kind not in "iuf" or not 0 < a.ndim < 4 or not a.size for a in arrays.values())
    ):
        raise UnrecognisedError(
            f"{path} holds no {f"'{request.tag}'" if request.tag else 'arrays of scores'}."
        )
    keys_are_tasks = request.columns.get("env") == "key"
    tasks = [task.strip() for task in request.env.split(",")] if request.env else []
    if not (request.wide or keys_are_tasks or len(tasks) > 1):
        _refuse_if_in_doubt(path, arrays)
    if sum(np.prod(array.shape[:2]) for array in arrays.values()) > MAX_RUNS:
        raise UserError(f"{path} holds over {MAX_RUNS:,} runs, which is the limit.")
    if len({array.shape[1:2] for array in arrays.values()}) > 1:
        raise UserError(f"The arrays of {path} differ in their number of tasks.")
    parts = [
        _rows(path, array, [one_line(name)])
        if keys_are_tasks
        else _rows(path, array, tasks).assign(arm=one_line(name))
        for name, array in arrays.items()
    ]
    rows = pd.concat(parts)
    notes = [
        _NOTE,
        *([f"The steps of {path} are its checkpoints, counted from 1."] if "step" in rows else []),
    ]
    return Part(FORMAT, [path], "score", rows, path, notes=notes)


def _refuse_if_in_doubt(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    """An array does not name its axes, and curves are saved in the same way."""
    is_plain = path.suffix.lower() != ".npy" and all(
        array.ndim > 1 and not sounds_like_measure(name) and not _looks_like_curves(array)
        for name, array in arrays.items()
    )
    if not is_plain:
        shapes = listed(f"{name} {list(array.shape)}" for name, array in arrays.items())
        raise UnrecognisedError(
            f"{path} is ambiguous: its arrays, {shapes}, may hold curves or scores. If each is an arm with "
            "a row for each run and a column for each task, pass --wide; if each is a task, --columns "
            "env=key. Save curves as a table with the columns arm, seed, step and return."
        )


def _looks_like_curves(array: np.ndarray) -> bool:
    if array.ndim != 2 or array.shape[1] < _FEWEST_TASKS_FOR_A_TREND:
        return False
    ranks = pd.DataFrame(array).mean().dropna().rank()
    return bool(
        ranks.nunique() > 1 and ranks.corr(ranks.index.to_series()) > min(0.7, 3 / np.sqrt(len(ranks)))
    )


def _rows(path: Path, array: np.ndarray, tasks: list[str]) -> pd.DataFrame:
    scores = np.asarray(array, dtype=float).reshape((*array.shape, 1, 1)[:3])
    count = scores.shape[1]
    if tasks and len(tasks) != count:
        raise UserError(f"{path} has {count} tasks. Name them all, as in --env A,B,C.")
    run, task, checkpoint = np.indices(scores.shape).reshape(3, -1)
    seeds = pd.array([f"{path}, run {number}" for number in range(len(scores))], "str")
    values = np.where(np.abs(scores) > LARGEST_RETURN, np.inf, scores).ravel()
    rows = pd.DataFrame({"seed": seeds.take(run), "return": values})
    if tasks or count > 1:
        rows["env"] = pd.array(tasks or [f"task {number + 1}" for number in range(count)], "str").take(task)
    return rows.assign(step=checkpoint + 1.0) if array.ndim == 3 else rows
