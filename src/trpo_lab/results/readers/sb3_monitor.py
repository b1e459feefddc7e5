"""The monitor files of SB3 and Baselines: a line of JSON, then each episode's return, length and time."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from trpo_lab.errors import UserError
from trpo_lab.results.readers.log import Log, Points, is_shuffled
from trpo_lab.results.readers.names import plain
from trpo_lab.results.readers.numbers import read_numbers
from trpo_lab.results.readers.request import Request
from trpo_lab.results.readers.sheet import Row, Sheet
from trpo_lab.wording import listed, one_line

_EVALUATION = r"(eval|evaluation|test|val|valid|validation)"
_COPY = re.compile(r"(train(ing)?)?[-_.]?(env|worker|rank)?[-_.\d]*", re.IGNORECASE)
"""What stands before `.monitor.csv` for one of a run's copies of the environment."""


def recognises(header: Row) -> bool:
    return len({"r", "l", "t"}.intersection(map(plain, header))) > 1


def read_folder(sheets: Sequence[Sheet], request: Request) -> list[Log]:
    """The monitors of one folder: the training episodes of each run, and apart from them the evaluations."""
    folder = sheets[0].path.parent
    for_evaluation = re.fullmatch(rf"(monitor_)?{_EVALUATION}(_(logs?|envs?|monitor))?", plain(folder.name))
    groups: dict[tuple[str, str], list[Sheet]] = {}
    for sheet in sheets:
        prefix = _prefix(sheet)
        name = re.sub(rf"(?<![a-z]){_EVALUATION}(?![a-z])", "", prefix, flags=re.IGNORECASE).strip("-_.")
        tag = "eval_monitor/r" if for_evaluation or name != prefix else "monitor/r"
        groups.setdefault(("" if _COPY.fullmatch(name) else name, tag), []).append(sheet)
    names = {name for name, _ in groups}
    return [
        Log(
            "SB3 monitor",
            [sheet.path for sheet in group],
            folder / name if len(names) > 1 else folder,
            {tag: partial(_episodes, group, _doubt(group, name, names), request)},
            env=_env(group),
        )
        for (name, tag), group in groups.items()
    ]


def _prefix(sheet: Sheet) -> str:
    return re.sub(r"[-_.]?monitor", "", sheet.path.stem, flags=re.IGNORECASE).strip("-_.")


def _doubt(group: Sequence[Sheet], name: str, names: set[str]) -> str | None:
    folder: Path = group[0].path.parent
    if len(group) > 1 and "" in map(_prefix, group):
        return (
            f"{listed(sheet.path for sheet in group)} may log the same episodes twice, or an evaluation. "
            "Pass only those of the training."
        )
    if len(names) > 1 and (not name or re.search(r"(?<!seed)(?<!run)[-_.]\d+$", name, re.IGNORECASE)):
        return (
            f"The monitor files in {folder} may be several runs, or one run's copies of the environment. "
            "Give each run its own folder, and call its files 0.monitor.csv, 1.monitor.csv."
        )
    return None


def _env(group: Sequence[Sheet]) -> str | None:
    envs = {env for sheet in group if (env := _stated(sheet, "env_id")) not in (None, "None", "null")}
    if len(envs) > 1:
        raise UserError(f"{group[0].path.parent} holds the logs of several runs. Give each its own folder.")
    return one_line(envs.pop()) if envs else None


def _stated(monitor: Sheet, key: str) -> str | None:
    """From the line of JSON above the header, which a spreadsheet will have quoted and split into cells."""
    match = re.search(rf'{key}"*:\s*"*([^",;\t|}}]+)', monitor.preamble, re.IGNORECASE)
    return match.group(1).strip() if match else None


def _episodes(group: Sequence[Sheet], doubt: str | None, request: Request) -> Points:
    if doubt:
        raise UserError(doubt)
    copies = [_copy(sheet, request) for sheet in group]
    if len({copy["part"].max() for copy in copies if len(copy)}) > 1:
        raise UserError(
            f"Only some monitor files in {group[0].path.parent} were resumed, so their episodes cannot be "
            "put in order."
        )
    episodes = pd.concat(copies, ignore_index=True).sort_values(["part", "time"], kind="stable")
    return episodes["length"].cumsum().to_numpy(), episodes["return"].to_numpy()


def _copy(sheet: Sheet, request: Request) -> pd.DataFrame:
    columns = {}
    for name in "rlt":
        if not (column := sheet.column(name)):
            raise UserError(f"{sheet.path} looks like a log of SB3's, but has no column '{name}'.")
        columns[name] = column
    numbers = read_numbers(sheet, columns.values(), request.decimal)
    returns, lengths, times = (numbers[column] for column in columns.values())
    for name, is_valid in (("r", ~np.isnan(returns)), ("l", lengths > 0), ("t", times >= 0)):
        if not (is_valid := is_valid & (name == "r" or np.isfinite(numbers[columns[name]]))).all():
            place = sheet.place(sheet.cells.index[~is_valid][0])
            raise UserError(f"{place} has no valid '{name}'. Was it cut short?")
    # A resumed monitor appends to its file with no new header, and its clock starts again.
    parts = 0 if is_shuffled(times) else np.cumsum(np.diff(times, prepend=0) < 0)
    started = np.nan_to_num(pd.to_numeric(_stated(sheet, "t_start"), errors="coerce"))
    return pd.DataFrame({"part": parts, "time": times + started, "length": lengths, "return": returns})
