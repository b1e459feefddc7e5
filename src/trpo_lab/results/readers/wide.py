"""A column for each arm and a row for each run; or, beside a column of steps, a curve for each arm."""

import numpy as np
import pandas as pd

from trpo_lab.errors import UserError
from trpo_lab.results.readers import columns
from trpo_lab.results.readers.columns import Roles, ambiguous
from trpo_lab.results.readers.folders import without_seed
from trpo_lab.results.readers.names import plain, sounds_like_measure
from trpo_lab.results.readers.numbers import EMPTY, NOT_FINITE, read_numbers
from trpo_lab.results.readers.part import Part
from trpo_lab.results.readers.request import Request, UnrecognisedError
from trpo_lab.results.readers.shapes import has_trend, is_index, never_falls, refuse_unlabelled_summaries
from trpo_lab.results.readers.sheet import Sheet, is_unnamed
from trpo_lab.wording import listed, one_line

FORMAT = "wide table"
_REMARKS = {"note", "notes", "remark", "remarks", "comment", "comments"}


def read(sheet: Sheet, request: Request) -> Part:
    if request.tag:
        raise UnrecognisedError(
            f"{sheet.path} has no column '{request.tag}'. It has {listed(sheet.names, 40) or 'no header'}."
        )
    role = columns.roles(sheet, request)
    if "arm" in role and not request.wide:
        raise ambiguous(sheet, role, request, "it has a column of arms, but none called return or score")
    role = {name: role[name] for name in ("env", "seed", "step") if name in role}
    arms = _arms(sheet, role, request)
    numbers = read_numbers(sheet, [*arms, *([role["step"]] if "step" in role else [])], request.decimal)
    returns = {arm: numbers[arm] for arm in arms}
    if "step" not in role and "seed" not in role:
        refuse_unlabelled_summaries(sheet, returns)
    if not request.wide:
        _refuse_curves(sheet, role, request, returns)
    rows = columns.keys(sheet, role)
    if "seed" in role:
        rows["seed"] = f"{sheet.path}, seed " + rows["seed"]  # Each wide file is further runs.
    if "step" in role:
        rows["step"] = numbers[role["step"]]
        if (bad := ~rows["step"].between(0, np.inf, "left")).any():
            raise UserError(f"{sheet.place(bad.idxmax())} has a return, but its step is empty or negative.")
    columns.refuse_repeats(sheet, rows, [])
    parts = [_rows_of_arm(sheet, rows.assign(**{"return": returns[arm]}), arm, role) for arm in arms]
    return Part(FORMAT, [sheet.path], "return", pd.concat(parts), sheet.path, notes=sheet.notes)


def _arms(sheet: Sheet, role: Roles, request: Request) -> list[str]:
    others = [name for name in sheet.names if name not in role.values() and not is_unnamed(name)]
    if not request.wide and (measures := [name for name in others if sounds_like_measure(name)]):
        raise ambiguous(sheet, role, request, f"'{measures[0]}' does not look like the name of an arm")
    columns.refuse_rows_of_totals(sheet, role)
    if not sheet.names:
        return _headless_column(sheet, request)
    arms = []
    for name in columns.unread(sheet, role):
        if not is_unnamed(name) and not _holds_only_words(sheet.cells[name]):
            arms.append(name)
        elif not (is_unnamed(name) and is_index(sheet, name)):
            _leave_out(sheet, role, request, name)
    if not arms:
        raise UnrecognisedError(
            f"{sheet.path} has no column of returns. Its columns are {listed(sheet.names)}."
        )
    return arms


def _headless_column(sheet: Sheet, request: Request) -> list[str]:
    first, *others = sheet.cells
    if others or (request.decimal is None and sheet.cells[first].str.contains(",").any()):
        raise UnrecognisedError(
            f"{sheet.path} has no header, so its commas could part columns or be decimal commas. "
            "Add a row of names, or pass --decimal comma."
        )
    return [first]


def _leave_out(sheet: Sheet, role: Roles, request: Request, name: str) -> None:
    cells = sheet.cells[name].astype("str")
    if is_unnamed(name) and (cells == "").any():
        raise UserError(
            f"{sheet.place((cells == '').idxmax())} has no index, as the runs have. Delete that row."
        )
    labels_rows = cells.nunique() > 1 and plain(name) not in _REMARKS
    if labels_rows and not request.wide and not (is_unnamed(name) and role.keys() & {"seed", "step"}):
        cause = f"'{name}' may name each row's arm, environment, seed or step"
        raise ambiguous(sheet, role, request, cause)
    if not is_unnamed(name):
        sheet.notes.append(f"The column '{name}' of {sheet.path} holds no number, and was left out.")


def _holds_only_words(cells: pd.Series) -> bool:
    """A name such as `Hopper-v5` has digits too, but begins with a letter."""
    if pd.api.types.is_numeric_dtype(cells):
        return False
    text = cells.astype("str").fillna("").str.lower()
    written = text[~text.isin(EMPTY) & ~text.str.fullmatch(NOT_FINITE)]
    return len(written) > 0 and not written.str.match(r"[^\p{L}]*\d").any()


def _refuse_curves(sheet: Sheet, role: Roles, request: Request, returns: dict[str, np.ndarray]) -> None:
    if "step" in role:
        raise ambiguous(
            sheet, role, request, "the columns beside its steps may be arms, or one run's metrics"
        )
    if "env" in role:
        return  # Returns rise from one environment to the next.
    for name, values in returns.items():
        if len(returns) > 1 and never_falls(values):
            raise ambiguous(sheet, role, request, f"'{name}' never falls, as if it counted along a curve")
        if has_trend(values, len(returns)):
            raise UnrecognisedError(
                f"{sheet.path} is ambiguous: its values rise or fall from row to row like a curve, but it "
                "has no steps. Add a column 'step'; or, if each row is a whole run, pass --wide."
            )


def _rows_of_arm(sheet: Sheet, rows: pd.DataFrame, column: str, role: Roles) -> pd.DataFrame:
    # A column that ends before the others is an arm with fewer runs; a gap in it is a missing run.
    filled = np.flatnonzero(sheet.cells[column].astype("str").fillna("") != "")
    rows = rows.iloc[: filled[-1] + 1] if len(filled) and "seed" not in role else rows
    if is_unnamed(column):
        return rows
    if "step" in role and without_seed(column) != column:
        return rows.assign(
            arm=one_line(without_seed(column) or sheet.path.stem), seed=rows["seed"] + f", {column}"
        )
    return rows.assign(arm=one_line(column))
