"""Tidy and wide tables, as rows of arm, environment, seed, step and return."""

import numpy as np
import pandas as pd

from trpo_lab.analysis.importers.columns import COUNTERS, NAMES, plain, roles, unify
from trpo_lab.analysis.importers.numbers import EMPTY, NOT_FINITE, Decimal, read_numbers
from trpo_lab.analysis.importers.sheet import Row, Sheet
from trpo_lab.analysis.wording import listed, one_line
from trpo_lab.errors import UserError

UNNAMED_ENVIRONMENT = "unnamed task"
_SUMMARIES = r"(grand |sub)?(total|sum|mean|average|avg|median|std|stdev|sd|min|max|count)s?:?"
_ROW_NUMBERS = ("id", "index")


def is_tidy(header: Row) -> bool:
    return "return" in roles(header)


def table_rows(sheet: Sheet, default_arm: str, decimal: Decimal | None = None) -> pd.DataFrame:
    """Indexed by the line of the sheet that each row came from."""
    if sheet.cells.empty:
        raise UserError(f"{sheet.source} has no rows under its header.")
    names = [plain(name) for name in sheet.header]
    if twice := [name for name in sheet.header if name and names.count(plain(name)) > 1]:
        raise UserError(f"{sheet.source} has more than one column called '{twice[0]}'.")
    role = roles(sheet.header)
    counters = [name for name in sheet.header if plain(name) in COUNTERS]
    if counters and "step" not in role and not ("seed" in role and "return" in role):
        raise UserError(
            f"{sheet.source} has a row for each '{counters[0]}', but only whole runs are samples. "
            "Call that column 'step' if it counts along a run, and add a column 'seed' if there "
            "are several runs."
        )
    _refuse_points_as_runs(sheet, role, counters)
    # Named columns that are not read, such as the index that pandas writes, may still mark a row of totals.
    for position in {0, role.get("seed", 0), role.get("arm", 0)}:
        # "Max entropy" can be an arm, but "Mean of 5" is no seed.
        labels_runs = position == role.get("seed") or not sheet.header[position]
        pattern = _SUMMARIES + ("([ .(].*)?" if labels_runs else "")
        if sheet.separator and (summary := sheet.cells[position].str.fullmatch(pattern, case=False)).any():
            line = summary.idxmax()
            raise UserError(
                f"{sheet.place(line)}: '{sheet.cells[position][line]}' is not a run. Delete that row."
            )
    rows = (
        _tidy(sheet, role, default_arm, decimal)
        if "return" in role
        else _wide(sheet, role, default_arm, decimal)
    )
    if rows.empty:
        raise UserError(f"{sheet.source} holds no returns.")
    if (
        "step" in rows
        and (bad := ~rows["step"].between(0, np.inf, "left") & np.isfinite(rows["return"])).any()
    ):
        raise UserError(f"{sheet.place(rows.index[bad][0])} has a return, but its step is empty or negative.")
    return rows


def _refuse_points_as_runs(sheet: Sheet, role: dict[str, int], counters: list[str]) -> None:
    """An index that differs on every row would make a run of each point of a curve."""
    if "seed" not in role or plain(name := sheet.header[role["seed"]]) not in _ROW_NUMBERS:
        return
    along = [role["step"]] if "step" in role else map(sheet.header.index, counters)
    if sheet.cells[role["seed"]].astype("str").is_unique and any(
        sheet.cells[position].astype("str").nunique() > 1 for position in along
    ):
        raise UserError(
            f"The column '{name}' of {sheet.source} numbers the rows, which look like points of a curve. "
            "Delete it, or call it 'seed' if each row is a whole run."
        )


def _labels(sheet: Sheet, position: int) -> pd.Series:
    text = sheet.cells[position].astype("str").fillna("")
    text = text.map({label: one_line(label) for label in text.unique()})
    if (empty := text == "").any():
        raise UserError(
            f"{sheet.place(empty.idxmax())} has nothing in the column '{sheet.header[position]}'."
        )
    return text.map(unify(text.unique(), sheet.notes))


def _keys(sheet: Sheet, role: dict[str, int]) -> pd.DataFrame:
    """Without a seed, each row is a run; or, if there are steps, the file is one run of each arm."""
    rows = pd.DataFrame(index=sheet.cells.index)
    rows["env"] = _labels(sheet, role["env"]) if "env" in role else UNNAMED_ENVIRONMENT
    if "seed" in role:
        rows["seed"] = _labels(sheet, role["seed"]).str.removesuffix(".0")
    else:
        rows["seed"] = sheet.source if "step" in role else [sheet.place(index) for index in rows.index]
    return rows


def _tidy(sheet: Sheet, role: dict[str, int], default_arm: str, decimal: Decimal | None) -> pd.DataFrame:
    rows = _keys(sheet, role)
    rows["arm"] = _labels(sheet, role["arm"]) if "arm" in role else default_arm
    numeric: dict[str, int] = {name: role[name] for name in ("step", "return", "eval_return") if name in role}
    if "floor" in role and "reference" in role:
        numeric |= {name: role[name] for name in ("floor", "reference")}
    if "identity" in role and {"step", "steps"} <= set(sheet.header):
        numeric["budget"] = sheet.header.index("steps")
    if {"step", "status", "last_step"} <= role.keys():
        numeric["last_step"] = role["last_step"]
    values = read_numbers(sheet, list(numeric.values()), decimal)
    rows = rows.assign(**{name: values[position] for name, position in numeric.items()})
    rows = rows.assign(**{name: sheet.cells[role[name]] for name in ("status", "identity") if name in role})
    if "arm" not in role or "seed" not in role:
        _refuse_unread_groups(sheet, rows, role)
    else:
        _note_unread_groups(sheet, rows, role)
    _refuse_repeats(sheet, rows, role)
    return rows


def _unread(sheet: Sheet, role: dict[str, int]) -> list[int]:
    return [position for position, name in enumerate(sheet.header) if name and position not in role.values()]


def _sorts_into_groups(cells: pd.Series, rows: pd.DataFrame) -> bool:
    values = cells.groupby([rows["arm"], rows["env"]])
    return bool(values.nunique().between(2, values.size() / 2).any())


def _note_unread_groups(sheet: Sheet, rows: pd.DataFrame, role: dict[str, int]) -> None:
    """A column that is constant along each run may be a setting, or the environment under another name."""
    keys = ["arm", "env", "seed"]
    runs = rows.drop_duplicates(keys)
    for position in _unread(sheet, role):
        cells = sheet.cells[position]
        firsts = cells.loc[runs.index].astype("str")
        if (
            _sorts_into_groups(firsts[firsts != ""], runs)
            and cells.astype("str").groupby([rows[key] for key in keys]).nunique().max() == 1
        ):
            sheet.notes.append(
                f"{sheet.source} has runs of one arm that differ in the column '{sheet.header[position]}', "
                "and they are pooled. If it is a setting, put it into the arm's name; if it is the "
                "environment, call it 'env'."
            )


def _refuse_unread_groups(sheet: Sheet, rows: pd.DataFrame, role: dict[str, int]) -> None:
    """A column under an unknown name that sorts the rows into groups may well be the arm or the seed."""
    for position in _unread(sheet, role):
        if _sorts_into_groups(sheet.cells[position].astype("str"), rows):
            absent = [name for name in ("arm", "seed") if name not in role]
            raise UserError(
                f"{sheet.source} has no column '{absent[0]}', and its column '{sheet.header[position]}' "
                f"sorts the rows into groups. Rename that column to {' or '.join(absent)}, or add one."
            )


def _refuse_repeats(sheet: Sheet, rows: pd.DataFrame, role: dict[str, int]) -> None:
    keys = [name for name in ("arm", "env", "seed", "step") if name in rows]
    if not (repeated := rows.duplicated(keys)).any():
        return
    second = repeated.idxmax()
    first = (
        (rows[keys].astype("str").fillna("") == rows.loc[second, keys].astype("str").fillna(""))
        .all(axis=1)
        .idxmax()
    )
    differ = [
        f"'{sheet.header[position]}'"
        for position in _unread(sheet, role)
        if str(sheet.cells[position][first]) != str(sheet.cells[position][second])
    ]
    remedy = (
        f"They differ in {listed(differ)}: put a setting into the arm's name, or call a counter 'step'."
        if differ
        else "Give each run a seed of its own, and each point of a curve a step."
    )
    raise UserError(f"{sheet.place(second)} has the same {listed(keys)} as {sheet.place(first)}. {remedy}")


def _wide(sheet: Sheet, role: dict[str, int], default_arm: str, decimal: Decimal | None) -> pd.DataFrame:
    if "arm" in role:
        raise UserError(
            f"{sheet.source} has a column of arms, but none called {' or '.join(NAMES['return'][:2])}. "
            f"Its columns are {listed(filter(None, sheet.header))}."
        )
    role = {name: role[name] for name in ("env", "seed", "step") if name in role}
    arms = {
        position: one_line(name)
        for position, name in enumerate(sheet.header)
        if name and position not in role.values() and not plain(name).startswith("unnamed:")
    }
    if sheet.header == [""]:
        arms = {0: default_arm}
        if decimal is None and sheet.cells[0].astype("str").str.contains(",").any():
            raise UserError(
                f"{sheet.source} has no header, so its commas could part columns or be decimal commas. "
                "Add a row of names, or pass --decimal comma."
            )
    for position in [position for position in arms if _holds_only_words(sheet.cells[position])]:
        sheet.notes.append(
            f"The column '{arms.pop(position)}' of {sheet.source} holds no number, and was left out."
        )
    if not arms:
        raise UserError(f"{sheet.source} has no column of returns. Its columns are {listed(sheet.header)}.")
    rows = _keys(sheet, role)
    if "seed" in role:
        rows["seed"] = f"{sheet.source}, seed " + rows["seed"]  # Each wide file is further runs.
    values = read_numbers(sheet, [*arms, *([role["step"]] if "step" in role else [])], decimal)
    if "step" in role:
        rows["step"] = values[role["step"]]
    _refuse_repeats(sheet, rows, {str(position): position for position in range(len(sheet.header))})
    parts = []
    for position, arm in arms.items():
        _refuse_row_numbers(sheet, position, values[position])
        # A column that ends before the others is an arm with fewer runs; a gap in it is a missing run.
        filled = np.flatnonzero(sheet.cells[position].astype("str").fillna("") != "")
        length = filled[-1] + 1 if len(filled) and "seed" not in role else len(rows)
        parts.append(rows.assign(arm=arm, **{"return": values[position]}).iloc[:length])
    return pd.concat(parts)


def _holds_only_words(cells: pd.Series) -> bool:
    text = cells.astype("str").fillna("").str.lower()
    return (
        not text.str.contains(r"\d").any() and not (text.isin(EMPTY) | text.str.fullmatch(NOT_FINITE)).all()
    )


def _refuse_row_numbers(sheet: Sheet, position: int, values: np.ndarray) -> None:
    counts_rows = len(values) > 2 and values[0] in (0, 1) and (np.diff(values) == 1).all()
    if position == 0 and len(sheet.header) > 1 and counts_rows:
        raise UserError(
            f"The column '{sheet.header[0]}' of {sheet.source} counts the rows. Call it 'seed' if each row "
            "is a run, or 'step' if the rows are a curve."
        )
