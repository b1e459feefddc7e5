"""Cells as numbers, with a decimal point or a decimal comma."""

from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa

from trpo_lab.config.limits import LARGEST_RETURN
from trpo_lab.errors import UserError
from trpo_lab.results.readers.request import Decimal
from trpo_lab.results.readers.sheet import Sheet, is_unnamed

EMPTY = ["", "na", "n/a", "#n/a", "<na>", "null", "none", "-", "–", "—"]
NOT_FINITE = r"[-+]?(nan|inf|infinity)"
_MARKS: dict[Decimal, tuple[str, str]] = {"point": (".", ","), "comma": (",", ".")}


def _pattern(decimal: Decimal) -> str:
    mark, group = _MARKS[decimal]
    whole = rf"(\d+|[1-9]\d{{0,2}}([{group} ]\d{{3}})+)"
    return rf"[-+]?({whole}([{mark}]\d*)?|[{mark}]\d+)(e[-+]?\d+)?"


def read_numbers(sheet: Sheet, columns: Iterable[str], decimal: Decimal | None) -> dict[str, np.ndarray]:
    """An empty cell is NaN. A written `nan` or `inf` is infinity: a number was computed and it blew up."""
    cells = {column: sheet.cells[column] for column in columns}
    texts = {name: column for name, column in cells.items() if not pd.api.types.is_numeric_dtype(column)}
    numbers = {name: cells[name].to_numpy(float, na_value=np.nan) for name in cells if name not in texts}
    numbers |= _of_texts(
        sheet, {name: text.astype("str").fillna("") for name, text in texts.items()}, decimal
    )
    for column, array in numbers.items():
        if (huge := np.isfinite(array) & (np.abs(array) > LARGEST_RETURN)).any():
            raise _refusal(
                sheet, column, sheet.cells.index[huge][0], f"is beyond the limit of {LARGEST_RETURN:g}."
            )
    return numbers


def numbers_if_any(sheet: Sheet, column: str) -> np.ndarray | None:
    """For a look at a column's shape, where a doubtful decimal mark does no harm."""
    for decimal in _MARKS:
        with suppress(UserError):
            return read_numbers(sheet, [column], decimal)[column]
    return None


def _of_texts(sheet: Sheet, texts: dict[str, pd.Series], decimal: Decimal | None) -> dict[str, np.ndarray]:
    if decimal == "point" or (decimal is None and sheet.separator != ";"):
        with suppress(pa.ArrowInvalid):
            return {column: _as_programs_write(text) for column, text in texts.items()}
    texts = {
        column: text.str.lower()
        .str.replace("−", "-")
        .str.replace("['’\u00a0\u202f]", " ", regex=True)
        .str.strip()
        for column, text in texts.items()
    }
    written = {
        column: text[~text.isin(EMPTY) & ~text.str.fullmatch(NOT_FINITE)] for column, text in texts.items()
    }
    decimal = decimal or _decimal_of(sheet, written)
    mark, group = _MARKS[decimal]
    numbers = {}
    for column, text in written.items():
        if not (valid := text.str.fullmatch(_pattern(decimal))).all():
            raise _refusal(sheet, column, valid.idxmin(), f"is not a number with a decimal {decimal}.")
        values = pd.Series(np.where(texts[column].isin(EMPTY), np.nan, np.inf), texts[column].index)
        values[text.index] = (
            text.str.replace(f"[{group} ]", "", regex=True).str.replace(mark, ".").astype(float)
        )
        numbers[column] = values.to_numpy()
    return numbers


def _as_programs_write(text: pd.Series) -> np.ndarray:
    is_empty = (text == "").to_numpy()
    values = np.asarray(pa.array(text.mask(is_empty)).cast(pa.float64()))
    return np.where(np.isfinite(values) | is_empty, values, np.inf)


def _decimal_of(sheet: Sheet, written: dict[str, pd.Series]) -> Decimal:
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


def _refusal(sheet: Sheet, column: str, index: object, fault: str) -> UserError:
    name = "" if is_unnamed(column) else f" in the column '{column}'"
    return UserError(f"{sheet.place(index)}: '{str(sheet.cells[column][index])[:60]}'{name} {fault}")
