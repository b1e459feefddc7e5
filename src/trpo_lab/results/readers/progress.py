"""What many trainers write: a table for one run, with a column of steps and a column for each metric."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from trpo_lab.errors import UserError
from trpo_lab.results.readers.log import Log, Points
from trpo_lab.results.readers.names import find
from trpo_lab.results.readers.numbers import read_numbers
from trpo_lab.results.readers.request import Request, UnrecognisedError, columns_option
from trpo_lab.results.readers.sheet import Row, Sheet
from trpo_lab.wording import listed

WRITERS_NAMES = ("progress", "result")
"""A file that still has such a name is its folder's log. One that was renamed is a run by that name."""


@dataclass(frozen=True)
class Progress:
    format: str
    marks: Sequence[str]
    """Columns that only this trainer writes. One of them is enough."""
    steps: Sequence[str]
    nan_is_a_gap: bool = False
    """Whether the trainer writes nan for an iteration in which no episode ended."""

    def recognises(self, header: Row) -> bool:
        return find(self.marks, header) is not None

    def read(self, sheet: Sheet, request: Request) -> list[Log]:
        told = request.columns.get("step", "")
        if not (step := sheet.column(told, *self.steps)):
            raise UnrecognisedError(
                f"{sheet.path} looks like {self.format}, but has no column '{self.steps[0]}'. Its columns "
                f"are {listed(sheet.names, 40)}. Name the steps with {columns_option({'step': 'COL'})}."
            )
        series = {name: partial(self._points, sheet, step, name, request) for name in sheet.names}
        path = sheet.path
        run = path.parent if path.stem.lower() in WRITERS_NAMES else path.with_suffix("")
        return [Log(self.format, [path], run, series)]

    def _points(self, sheet: Sheet, step: str, column: str, request: Request) -> Points:
        return column_points(sheet, step, column, request, self.nan_is_a_gap)


def column_points(
    sheet: Sheet, step: str, column: str, request: Request, nan_is_a_gap: bool = False
) -> Points:
    numbers = read_numbers(sheet, [step, column], request.decimal)
    steps, values = numbers[step], numbers[column]
    is_point = np.isfinite(values) if nan_is_a_gap else ~np.isnan(values)
    if (bad := is_point & ~(np.isfinite(steps) & (steps >= 0))).any():
        raise UserError(f"{sheet.place(sheet.cells.index[bad][0])} has no valid '{step}'. Was it cut short?")
    return steps[is_point], values[is_point]
