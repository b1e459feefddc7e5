"""Which column of a table plays which role, and the labels in it."""

import pandas as pd

from trpo_lab.config.limits import MAX_RUNS
from trpo_lab.errors import UserError
from trpo_lab.results.readers.names import NAMES, plain, sounds_like_counter, sounds_like_return, unify
from trpo_lab.results.readers.numbers import numbers_if_any
from trpo_lab.results.readers.request import Request, UnrecognisedError, columns_option
from trpo_lab.results.readers.shapes import never_falls, refuse_labelled_summaries
from trpo_lab.results.readers.sheet import Sheet, is_unnamed
from trpo_lab.wording import listed, one_line

type Roles = dict[str, str]
"""Role -> column. Those of an arm, a seed or an environment may be several, joined by `+`."""

LABELS = ("arm", "env", "seed")


def roles(sheet: Sheet, request: Request) -> Roles:
    """Those that the user named, and among the other columns those that go by a role's name."""
    found = {}
    for role, name in request.columns.items():
        if name:
            columns = [_named(sheet, part) for part in (parts(sheet, name) if role in LABELS else [name])]
            found[role] = "+".join(columns)
    taken = {part for name in found.values() for part in parts(sheet, name)}
    for role, names in NAMES.items():
        if role not in request.columns and (column := sheet.column(*names)) and column not in taken:
            found[role] = column
    return found


def parts(sheet: Sheet, name: str) -> list[str]:
    return [name] if sheet.column(name) else name.split("+")


def _named(sheet: Sheet, name: str) -> str:
    if column := sheet.column(name) or (is_unnamed(name) and name in sheet.cells and name):
        return column
    raise UnrecognisedError(
        f"{sheet.path} has no column '{name}'. Its columns are {listed(sheet.names, 40)}."
    )


def unread(sheet: Sheet, role: Roles) -> list[str]:
    taken = {part for name in role.values() for part in parts(sheet, name)}
    return [column for column in sheet.cells if column not in taken]


def keys(sheet: Sheet, role: Roles) -> pd.DataFrame:
    """Without a seed, each row is a run; or, if there are steps, the file is one run of each arm."""
    rows = pd.DataFrame(
        {name: _labels(sheet, role[name]) for name in LABELS if name in role}, sheet.cells.index
    )
    if "seed" in role:
        rows["seed"] = rows["seed"].str.removesuffix(".0")
    elif "step" in role:
        rows["seed"] = str(sheet.path)
    elif len(rows) > MAX_RUNS:
        raise UserError(f"{sheet.path} has {len(rows):,} rows, each a run; the limit is {MAX_RUNS:,} runs.")
    else:
        rows["seed"] = [sheet.place(index) for index in rows.index]
    return rows


def _labels(sheet: Sheet, name: str) -> pd.Series:
    if len(columns := parts(sheet, name)) > 1:
        first, *others = (f"{column}=" + _labels(sheet, column) for column in columns)
        return first.str.cat(others, sep=" ")
    codes, found = sheet.cells[name].astype("str").fillna("").factorize()
    labels = [one_line(label) for label in found]
    if "" in labels:
        line = sheet.cells.index[codes == labels.index("")][0]
        raise UserError(f"{sheet.place(line)} has nothing in the column '{name}'.")
    return pd.Series(
        pd.array([*map(unify(labels, sheet.notes).get, labels)], "str").take(codes), sheet.cells.index
    )


def refuse_rows_of_totals(sheet: Sheet, role: Roles) -> None:
    if sheet.cells.empty:
        raise UserError(f"{sheet.path} has no rows under its header.")
    for column in dict.fromkeys([sheet.cells.columns[0], role.get("seed"), role.get("arm")]):
        if column and column in sheet.cells:
            refuse_labelled_summaries(sheet, column, column == role.get("seed") or is_unnamed(column))


def refuse_repeats(sheet: Sheet, rows: pd.DataFrame, others: list[str]) -> None:
    """`others` are the columns that might tell such rows apart."""
    names = [name for name in (*LABELS, "step") if name in rows]
    if not (repeated := rows.duplicated(names)).any():
        return
    second = repeated.idxmax()
    groups = rows.groupby(names, dropna=False, sort=False).ngroup()
    first = (groups == groups[second]).idxmax()
    differ = [
        f"'{name}'" for name in others if str(sheet.cells[name][first]) != str(sheet.cells[name][second])
    ]
    remedy = (
        f"They differ in {listed(differ)}. Give that its role: --columns step=COL, seed=COL, env=COL or "
        "arm=COL+COL."
        if differ
        else "Give each run a seed of its own, and each point of a curve a step."
    )
    raise UserError(f"{sheet.place(second)} has the same {listed(names)} as {sheet.place(first)}. {remedy}")


def counters(sheet: Sheet, columns: list[str]) -> list[str]:
    """Those that may count along a run, the likeliest to be steps first."""
    found = [
        column
        for column in columns
        if (values := numbers_if_any(sheet, column)) is not None and never_falls(values)
        if not sounds_like_return(column)
    ]
    return sorted(found, key=lambda name: (not _names_steps(name), not sounds_like_counter(name)))


def _names_steps(name: str) -> bool:
    return any(word in plain(name) for word in ("step", "frame"))


def ambiguous(sheet: Sheet, role: Roles, request: Request, cause: str, **offered: str) -> UnrecognisedError:
    """A refusal that lists the columns, with an option to type. Where a role has no one candidate, COL."""
    others = unread(sheet, role)
    columns = dict(request.columns)
    if "step" not in role and (found := counters(sheet, [name for name in others if not is_unnamed(name)])):
        columns["step"] = found[0]
    if not request.tag and not request.wide:
        likely = [name for name in sheet.names if sounds_like_return(name)]
        columns["return"] = likely[0] if len(likely) == 1 else "COL"
    option = columns_option(columns | offered or {"step": "COL"})
    wide = "" if "arm" in role or request.tag or request.wide else " If each column is an arm, pass --wide."
    return UnrecognisedError(
        f"{sheet.path} is ambiguous: {cause}. Its columns are {listed(sheet.cells, 40)}. Say which is which, "
        f"as in {option} (also arm=, seed= and env=).{wide}"
    )
