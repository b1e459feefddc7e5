"""A tidy table: a row for each run, or for each point of a run's curve."""

import numpy as np
import pandas as pd

from trpo_lab.config.parameters import TASK_KEYS
from trpo_lab.errors import UserError
from trpo_lab.results.readers import columns
from trpo_lab.results.readers.columns import Roles, ambiguous, unread
from trpo_lab.results.readers.names import NAMES, find, plain, sounds_like_return
from trpo_lab.results.readers.numbers import numbers_if_any, read_numbers
from trpo_lab.results.readers.part import Part
from trpo_lab.results.readers.request import Request, UnrecognisedError
from trpo_lab.results.readers.shapes import has_trend, is_index, refuse_unlabelled_summaries
from trpo_lab.results.readers.sheet import Row, Sheet, is_unnamed
from trpo_lab.results.readers.tags import is_evaluation
from trpo_lab.wording import listed

_COLUMNS_OF_KIND = {"train/return": NAMES["return"], "eval/return": NAMES["eval_return"]}
_OF_THE_RETURN = ("eval_return", "mean_return", "floor", "reference")
_COUNTERS = {"episode", "episodes", "iteration", "epoch", "update", "frame", "frames", "time"}


def recognises(header: Row, request: Request) -> bool:
    return _value_column(header, request) is not None


def _value_column(header: Row, request: Request) -> str | None:
    if request.tag:
        return find([request.tag, *_COLUMNS_OF_KIND.get(request.tag, [])], header)
    return find([*NAMES["return"], *NAMES["eval_return"]], header)


def read(sheet: Sheet, request: Request) -> Part:
    role = columns.roles(sheet, request)
    role["return"] = _value_column(sheet.names, request) or ""
    if role.get("eval_return") == role["return"] and request.tag:
        del role["eval_return"]
    if request.metric:
        kept = ("floor", "reference") if request.metric in _COLUMNS_OF_KIND else ()
        role = {name: column for name, column in role.items() if name not in _OF_THE_RETURN or name in kept}
    columns.refuse_rows_of_totals(sheet, role)
    _refuse_a_doubtful_return(sheet, role, request)
    numeric = {name: role[name] for name in ("step", "return", *_OF_THE_RETURN, "last_step") if name in role}
    if "identity" in role and {"step", "steps"} <= set(sheet.names):
        numeric["steps"] = role["steps"] = "steps"  # the budget, in a frame from `load`
    numbers = read_numbers(sheet, numeric.values(), request.decimal)
    if "step" not in role and "seed" not in role:
        _refuse_points_as_runs(sheet, role, request, numbers[role["return"]])
    rows = columns.keys(sheet, role).assign(**{name: numbers[column] for name, column in numeric.items()})
    for name in ("status", "identity", "logged_as"):
        if name in role:
            rows[name] = sheet.cells[role[name]].astype("str")
    if "identity" in role:
        task = [name for name in sheet.names if name.startswith(TASK_KEYS) or name == "behaviour"]
        rows = rows.assign(**{name: sheet.cells[name] for name in task})
    if request.tag and is_evaluation(role["return"]):
        rows["logged_as"] = role["return"]
    if (
        "step" in rows
        and (bad := ~rows["step"].between(0, np.inf, "left") & np.isfinite(rows["return"])).any()
    ):
        # Only a run that is one number has no step.
        alone = rows["step"].isna() & ~rows.duplicated(
            [name for name in columns.LABELS if name in rows], False
        )
        if (bad := bad & ~(alone & ("seed" in role))).any():
            raise UserError(f"{sheet.place(bad.idxmax())} has a return, but its step is empty or negative.")
    if role.get("eval_return") == role["return"]:
        rows["return"] = np.nan
    _check_unread_groups(sheet, rows, role, request)
    columns.refuse_repeats(sheet, rows, unread(sheet, role))
    _refuse_a_seed_for_each_point(sheet, rows, role, request)
    return Part("tidy table", [sheet.path], role["return"], rows, sheet.path, "seed" in role, sheet.notes)


def _refuse_a_doubtful_return(sheet: Sheet, role: Roles, request: Request) -> None:
    """Beside a column that is called `return`, only another of its names casts doubt."""
    if request.tag:
        return
    if "step" in role and (mark := sheet.column("action", "done", "terminated", "truncated")):
        raise ambiguous(sheet, role, request, f"with '{mark}', its rows may be single steps of an episode")
    is_exact = plain(role["return"]) == "return"
    rivals = [
        name
        for name in unread(sheet, role)
        if (plain(name) in (*NAMES["return"], "reward") if is_exact else sounds_like_return(name))
        and numbers_if_any(sheet, name) is not None
    ]
    if rivals:
        raise ambiguous(sheet, role, request, f"{listed([role['return'], *rivals])} could each be the return")


def _refuse_points_as_runs(sheet: Sheet, role: Roles, request: Request, returns: np.ndarray) -> None:
    if request.columns.get("step") != "":
        others = [name for name in unread(sheet, role) if not (is_unnamed(name) and is_index(sheet, name))]
        named = [name for name in others if plain(name) in _COUNTERS]
        if found := columns.counters(sheet, others) or named:
            cause = f"'{found[0]}' may count along a curve, and only whole runs are samples"
            raise _or_no_steps(ambiguous(sheet, role, request, cause, step=found[0]))
        cells = [sheet.cells[role[name]] for name in ("arm", "env") if role.get(name) in sheet.cells]
        series = pd.Series(returns, sheet.cells.index)
        groups = [group for _, group in series.groupby(cells)] if cells else [series]
        if any(has_trend(group.to_numpy(), len(groups)) for group in groups):
            cause = "its returns rise or fall from row to row like a curve, but it has no steps"
            raise _or_no_steps(ambiguous(sheet, role, request, cause, step="COL"))
    if "arm" not in role and "env" not in role:
        refuse_unlabelled_summaries(sheet, {role["return"]: returns})


def _or_no_steps(error: UnrecognisedError) -> UnrecognisedError:
    return UnrecognisedError(f"{error} If each row is a whole run, leave the step empty: step=.")


def _refuse_a_seed_for_each_point(sheet: Sheet, rows: pd.DataFrame, role: Roles, request: Request) -> None:
    """`run` or `trial` may number the rows of one curve."""
    is_told = "seed" in request.columns or "seed" in plain(role.get("seed", "seed"))
    if not is_told and "step" in rows and rows["seed"].is_unique and rows["step"].nunique() == len(rows) > 2:
        cause = f"'{role['seed']}' numbers the rows, which look like points of a curve"
        raise ambiguous(sheet, role, request, cause, seed="")


def _check_unread_groups(sheet: Sheet, rows: pd.DataFrame, role: Roles, request: Request) -> None:
    """A column under an unknown name that sorts the runs into groups may be the arm, seed or environment."""
    absent = [name for name in ("arm", "seed") if name not in role and name not in request.columns]
    keys = [name for name in columns.LABELS if name in rows]
    runs = rows.drop_duplicates(keys) if "seed" in role else rows
    cells = [runs[name] for name in ("arm", "env") if name in runs] or np.zeros(len(runs))
    for name in unread(sheet, role):
        column = sheet.cells[name].astype("str")
        firsts = column.loc[runs.index]
        values = firsts.mask(firsts == "").groupby(cells)
        if not values.nunique().between(2, values.size() / 2).any():
            continue
        if "seed" in role and column.groupby([rows[key] for key in keys]).nunique().max() > 1:
            continue
        if "seed" not in role and "step" in role and not _interrupts_the_curve(rows, column):
            continue
        if absent:
            cause = f"it names no {absent[0]}, and '{name}' sorts the rows into groups"
            raise ambiguous(sheet, role, request, cause, **{absent[0]: name})
        sheet.notes.append(
            f"{sheet.path} has runs of one arm that differ in the column '{name}', and they are pooled. If "
            "it is a setting or the environment, say so with --columns arm=COL+COL or env=COL."
        )


def _interrupts_the_curve(rows: pd.DataFrame, column: pd.Series) -> bool:
    """Along one curve a number, such as a rate, may repeat. Words, or steps that fall, mark several."""
    steps = rows["step"].groupby([rows[name] for name in columns.LABELS if name in rows]).diff()
    is_text = not column.str.fullmatch(r"(?i)[-+\d.,e ]*|nan|inf|true|false").all()
    return is_text or bool((steps <= 0).any())
