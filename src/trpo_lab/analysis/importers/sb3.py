"""Stable-Baselines3's logs. A folder is one run, however many copies of the environment wrote into it."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from trpo_lab.analysis.importers.columns import plain
from trpo_lab.analysis.importers.numbers import Decimal, read_numbers
from trpo_lab.analysis.importers.sheet import Row, Sheet
from trpo_lab.analysis.importers.tables import UNNAMED_ENVIRONMENT
from trpo_lab.analysis.wording import one_line
from trpo_lab.errors import UserError

STEPS = "time/total_timesteps"
RETURNS = ["rollout/ep_rew_mean", "eval/mean_reward"]
METHOD = (
    "An SB3 folder is one run. Its curve is the running mean rollout/ep_rew_mean of progress.csv (or "
    "eval/mean_reward); without that, it is the episodes of its monitor files in the order that they ended."
)
_NAMED_SEED = re.compile(r"(^|[-_. ])(seed|run|trial)[-_= ]?\d+(?=$|[-_ ])|^\d+$", re.IGNORECASE)
_NUMBERED = re.compile(r"(.+)_(\d+)")


def is_monitor(header: Row) -> bool:
    return len({"r", "l", "t"}.intersection(map(plain, header))) > 1


def is_progress(header: Row) -> bool:
    return not {STEPS, *RETURNS}.isdisjoint(map(plain, header))


def is_log(header: Row) -> bool:
    return is_monitor(header) or is_progress(header)


def folder_rows(sheets: Sequence[Sheet], decimal: Decimal | None) -> pd.DataFrame:
    """The environment, steps and returns of the run that wrote these files."""
    monitors = [sheet for sheet in sheets if is_monitor(sheet.header)]
    progress = [sheet for sheet in sheets if is_progress(sheet.header)]
    envs = {_stated(sheet, "env_id") for sheet in monitors} - {None, "None", "null"}
    if len(envs) > 1 or len(progress) > 1:
        raise UserError(
            f"{Path(sheets[0].source).parent} holds the logs of several runs. Give each its own folder."
        )
    rows = _progress(progress[0], decimal) if progress else None
    if (rows is None or rows.empty) and monitors:
        rows = _episodes(monitors, decimal)
    if rows is None:
        raise UserError(
            f"{progress[0].source} has no column {' or '.join(RETURNS)}, and no monitor file is with it."
        )
    if rows.empty:
        rows = pd.DataFrame({"step": [np.nan], "return": [np.nan]})
    return rows.assign(env=one_line(envs.pop() or "") if envs else UNNAMED_ENVIRONMENT)


def _stated(monitor: Sheet, key: str) -> str | None:
    """From the line of JSON above the header, which a spreadsheet will have quoted and split into cells."""
    match = re.search(rf'{key}"*:\s*"*([^",;\t|}}]+)', monitor.preamble, re.IGNORECASE)
    return match.group(1).strip() if match else None


def _columns(sheet: Sheet, names: Sequence[str], decimal: Decimal | None, whole: int) -> list[np.ndarray]:
    """The first `whole` columns must have a number in every row."""
    header = [plain(name) for name in sheet.header]
    if lacking := [name for name in names if name not in header]:
        raise UserError(f"{sheet.source} looks like a log of SB3's, but has no column '{lacking[0]}'.")
    values = read_numbers(sheet, list(map(header.index, names)), decimal)
    columns = [values[header.index(name)] for name in names]
    for name, column in zip(names[:whole], columns, strict=False):
        if (absent := ~np.isfinite(column) | (column < 0)).any():
            raise UserError(
                f"{sheet.place(sheet.cells.index[absent][0])} has no valid '{name}'. Was it cut short?"
            )
    return columns


def _progress(sheet: Sheet, decimal: Decimal | None) -> pd.DataFrame | None:
    for name in RETURNS:
        if name in map(plain, sheet.header):
            steps, returns = _columns(sheet, [STEPS, name], decimal, whole=0)
            rows = pd.DataFrame({"step": steps, "return": returns}, sheet.cells.index).dropna()
            if (bad := ~rows["step"].between(0, np.inf, "left")).any():
                raise UserError(f"{sheet.place(bad.idxmax())} has no valid '{STEPS}'.")
            if (again := rows["step"].duplicated()).any():
                raise UserError(f"{sheet.place(again.idxmax())} repeats a step. One file must hold one run.")
            return rows
    return None


def _episodes(monitors: Sequence[Sheet], decimal: Decimal | None) -> pd.DataFrame:
    parts = []
    for sheet in monitors:
        lengths, times, returns = _columns(sheet, ["l", "t", "r"], decimal, whole=2)
        started = pd.to_numeric(_stated(sheet, "t_start"), errors="coerce")
        parts.append(
            pd.DataFrame({"time": times + np.nan_to_num(started), "length": lengths, "return": returns})
        )
    episodes = pd.concat(parts, ignore_index=True).sort_values("time", kind="stable")
    return pd.DataFrame({"step": episodes["length"].cumsum(), "return": episodes["return"]})


def arm_names(env_by_folder: Mapping[Path, str]) -> dict[Path, str]:
    """A folder's path without its seed and its environment, from where the paths part."""
    numbers: dict[tuple[Path, str], list[int]] = {}
    for folder in env_by_folder:
        if match := _NUMBERED.fullmatch(folder.name):
            numbers.setdefault((folder.parent, match[1]), []).append(int(match[2]))

    paths = {}
    for folder, env in env_by_folder.items():
        name = folder.name
        # SB3 numbers its runs PPO_1, PPO_2. Numbers that do not count up, as in batch_64, are settings.
        if match := _NUMBERED.fullmatch(name):
            siblings = numbers[folder.parent, match[1]]
            if match[1] == env or sorted(siblings) in (
                [*range(len(siblings))],
                [*range(1, len(siblings) + 1)],
            ):
                name = match[1]
        parts = [part for part in (*folder.parent.parts, _NAMED_SEED.sub("", name).strip("-_ ")) if part]
        paths[folder] = Path(*(part for part in parts if part != env))
    common = Path(os.path.commonpath(list(paths.values())))
    root = common.parent if common in paths.values() else common
    return {folder: one_line(path.relative_to(root).as_posix()) for folder, path in paths.items()}
