"""Cells as numbers, with a decimal point or a decimal comma."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd

from trpo_lab.analysis.importers.sheet import Sheet
from trpo_lab.errors import UserError
from trpo_lab.spec.limits import LARGEST_RETURN

type Decimal = Literal["point", "comma"]

EMPTY = ["", "na", "n/a", "#n/a", "<na>", "null", "none", "-", "–", "—"]
NOT_FINITE = r"[-+]?(nan|inf|infinity)"
_MARKS: dict[Decimal, tuple[str, str]] = {"point": (".", ","), "comma": (",", ".")}


def _pattern(decimal: Decimal) -> str:
    mark, group = _MARKS[decimal]
    whole = rf"(\d+|[1-9]\d{{0,2}}([{group} ]\d{{3}})+)"
    return rf"[-+]?({whole}([{mark}]\d*)?|[{mark}]\d+)(e[-+]?\d+)?"


def read_numbers(sheet: Sheet, columns: Sequence[int], decimal: Decimal | None) -> dict[int, np.ndarray]:
    """An empty cell is NaN. A written `nan` or `inf` is infinity: a number was computed and it blew up."""
    numbers, texts = {}, {}
    for column in columns:
        cells = sheet.cells[column]
        if pd.api.types.is_numeric_dtype(cells):
            numbers[column] = cells.to_numpy(float, na_value=np.nan)
        else:
            text = cells.astype("str").fillna("").str.strip().str.lower().str.replace("−", "-")
            texts[column] = text.str.replace("['’\u00a0\u202f]", " ", regex=True).str.strip()
    written = {
        column: text[~text.isin(EMPTY) & ~text.str.fullmatch(NOT_FINITE)] for column, text in texts.items()
    }
    decimal = decimal or _decimal_of(sheet, written)
    mark, group = _MARKS[decimal]
    for column, text in written.items():
        if not (valid := text.str.fullmatch(_pattern(decimal))).all():
            raise _refusal(sheet, column, valid.idxmin(), f"is not a number with a decimal {decimal}.")
        values = pd.Series(np.where(texts[column].isin(EMPTY), np.nan, np.inf), texts[column].index)
        values[text.index] = (
            text.str.replace(f"[{group} ]", "", regex=True).str.replace(mark, ".").astype(float)
        )
        numbers[column] = values.to_numpy()
    for column, array in numbers.items():
        if (huge := np.isfinite(array) & (np.abs(array) > LARGEST_RETURN)).any():
            raise _refusal(
                sheet, column, sheet.cells.index[huge][0], f"is beyond the limit of {LARGEST_RETURN:g}."
            )
    return numbers


def _decimal_of(sheet: Sheet, written: dict[int, pd.Series]) -> Decimal:
    """One number that can be read in one way only settles it for the file; `1,234` alone does not."""
    doubtful = None
    for column, text in written.items():
        marked = text[text.str.contains("[.,]")]
        as_point, as_comma = (marked.str.fullmatch(_pattern(decimal)) for decimal in _MARKS)
        if (settles := as_point != as_comma).any():
            return "point" if as_point[settles].sum() >= as_comma[settles].sum() else "comma"
        in_doubt = as_point & (marked.str.contains(",") | (sheet.separator == ";"))
        if in_doubt.any():
            doubtful = column, in_doubt.idxmax()
    if doubtful:
        raise _refusal(sheet, *doubtful, "can be read in two ways. Pass --decimal point or --decimal comma.")
    return "point"


def _refusal(sheet: Sheet, column: int, index: object, fault: str) -> UserError:
    name = f" in the column '{sheet.header[column]}'" if sheet.header[column] else ""
    return UserError(f"{sheet.place(index)}: '{str(sheet.cells[column][index])[:60]}'{name} {fault}")
