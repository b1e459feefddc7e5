"""The runs.csv of one of our reports or findings: each run's final and mean score."""

import shlex

import pandas as pd

from trpo_lab.results.readers import columns
from trpo_lab.results.readers.names import plain
from trpo_lab.results.readers.numbers import read_numbers
from trpo_lab.results.readers.part import Part
from trpo_lab.results.readers.request import Request, UnrecognisedError
from trpo_lab.results.readers.sheet import Row, Sheet
from trpo_lab.results.readers.tags import is_return
from trpo_lab.wording import counted

_COLUMNS = ("arm", "env", "seed", "status", "final", "mean")
_OPTIONAL = {"floor": "floor", "reference": "reference", "steps": "budget"}
_GUARDED_FORMULA = r"^'([=+@-])"


def recognises(header: Row) -> bool:
    return set(_COLUMNS) <= set(map(plain, header))


def read(sheet: Sheet, request: Request) -> Part:
    role = {name: sheet.column(name) or name for name in _COLUMNS}
    columns.refuse_rows_of_totals(sheet, role)
    metric = sheet.cells[column].iloc[0] if (column := sheet.column("metric")) else None
    if request.tag != metric and not (request.tag is None and metric and is_return(metric)):
        remedy = f"Pass --metric {shlex.quote(metric)}." if metric else "Choose between them with --score."
        raise UnrecognisedError(
            f"{sheet.path} holds the final and mean {metric or 'return'} of its runs. {remedy}"
        )
    numeric = {"return": role["final"], "mean_return": role["mean"]}
    numeric |= {name: column for name, header in _OPTIONAL.items() if (column := sheet.column(header))}
    numbers = read_numbers(sheet, numeric.values(), request.decimal)
    rows = columns.keys(sheet, role).apply(
        lambda labels: labels.str.replace(_GUARDED_FORMULA, r"\1", regex=True)
    )
    rows = rows.assign(
        status=sheet.cells[role["status"]], **{name: numbers[column] for name, column in numeric.items()}
    )
    rows["logged_as"] = metric or _kinds(sheet)
    if "steps" in rows and (ids := sheet.column("run id")):
        rows["identity"] = sheet.cells[ids]  # The file states their scale, even where they have none.
    if (phase := sheet.column("phase")) and (is_tuning := sheet.cells[phase].str.lower() == "tuning").any():
        sheet.notes.append(f"Left out of {sheet.path}: {counted(int(is_tuning.sum()), 'tuning run')}.")
        rows = rows[~is_tuning]
    columns.refuse_repeats(sheet, rows, [])
    return Part("trpo-lab runs", [sheet.path], role["final"], rows, sheet.path, True, sheet.notes)


def _kinds(sheet: Sheet) -> pd.Series:
    """What each final score is. A file that does not say has an evaluation for each run that we trained."""
    if column := sheet.column("final is"):
        kinds = sheet.cells[column].str.lower()
        return pd.Series("", kinds.index).case_when(
            [(kinds.str.contains("evaluation"), "eval/return"), (kinds.str.contains("curve"), "train/return")]
        )
    ids = (
        sheet.cells[column]
        if (column := sheet.column("run id", "digest"))
        else pd.Series("", sheet.cells.index)
    )
    return ids.mask(ids != "", "eval/return")
