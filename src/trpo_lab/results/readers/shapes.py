"""Signs that the rows of a table are not independent runs. They lead to a question, never to a reading."""

import math
import re

import numpy as np
import pandas as pd

from trpo_lab.errors import UserError
from trpo_lab.results.readers.numbers import numbers_if_any
from trpo_lab.results.readers.sheet import Sheet

MOST_SUMMARY_ROWS = 8
_SUMMARIES = r"(grand |sub)?(total|sum|mean|average|avg|median|std|stdev|sd|min|max|count)s?:?"


def never_falls(values: np.ndarray) -> bool:
    """Whether it counts along, perhaps afresh for each run. Three or four returns often rise by chance."""
    values = values[np.isfinite(values)]
    changes = np.diff(values)
    if len(values) >= 3 and changes[0] and changes[0] % 1 == 0 and (changes == changes[0]).all():
        return True
    rises, falls = int(np.sum(changes > 0)), int(np.sum(changes < 0))
    return (len(values) >= 5 and rises >= 2 and not falls) or (rises >= 10 and falls <= rises / 5)


def has_trend(values: np.ndarray, samples: int = 1) -> bool:
    """A rank correlation with the order of rows that about one table in 1,000 has, among its `samples`."""
    ranks = pd.Series(values[np.isfinite(values)]).rank().to_numpy()
    if len(ranks) < 7 or not np.ptp(ranks):
        return False
    correlation = abs(np.corrcoef(ranks, np.arange(len(ranks)))[0, 1])
    is_sorted = correlation > 0.999 and samples < math.factorial(min(len(ranks), 20)) / 2000
    return bool(is_sorted or correlation * np.sqrt(len(ranks) - 1) > np.sqrt(2 * np.log(200 * samples)))


def is_index(sheet: Sheet, column: str) -> bool:
    """As pandas numbers rows, even after they were filtered or joined; or as `run 1`, `run 2`."""
    if sheet.cells[column].astype("str").str.fullmatch(r"(seed|run|trial)[-_ ]?\d+", case=False).all():
        return True
    values = numbers_if_any(sheet, column)
    if values is None or not np.isfinite(values).all():
        return False
    return bool((values % 1 == 0).all() and 0 <= values.min() <= values.max() <= 2 * len(values) + 2)


def refuse_labelled_summaries(sheet: Sheet, column: str, labels_runs: bool) -> None:
    """'Max entropy' can be an arm, but 'Mean of 5' is no seed."""
    if sheet.separator is None:
        return
    pattern = _SUMMARIES + ("([ .(].*)?" if labels_runs else "")
    if (is_summary := sheet.cells[column].str.fullmatch(pattern, case=False)).any():
        line = is_summary.idxmax()
        raise UserError(f"{sheet.place(line)}: '{sheet.cells[column][line]}' is not a run. Delete that row.")


def refuse_unlabelled_summaries(sheet: Sheet, numbers: dict[str, np.ndarray]) -> None:
    """The last cells of each column, if they equal AVERAGE, STDEV or SUM of those above beyond chance."""
    if sheet.separator is None:
        return
    filled = {column: np.flatnonzero(np.isfinite(values)) for column, values in numbers.items()}
    for count in range(MOST_SUMMARY_ROWS, 0, -1):
        chances = {
            column: _chance(numbers[column][rows], sheet.cells[column].iloc[rows[-count:]])
            for column, rows in filled.items()
            if len(rows) >= count + 2
        }
        if chances and (min(chances.values()) < 1e-4 or np.prod(list(chances.values())) < 0.05):
            column = min(chances, key=lambda column: chances[column])
            raise UserError(
                f"{sheet.place(sheet.cells.index[filled[column][-count]])} and any below it hold the "
                "average, deviation or another summary of the rows above, which is not a run. Delete them; "
                "or, if they are runs, add a column 'seed'."
            )


def _chance(values: np.ndarray, last_cells: pd.Series) -> float:
    """That runs would match summaries of those above them, to the digits shown. Infinite if they do not."""
    body, tail = values[: -len(last_cells)], values[-len(last_cells) :]
    spread = body.std(ddof=1)
    telling = [body.mean(), spread, body.std(), spread**2, spread / np.sqrt(len(body)), body.sum()]
    unused = dict(enumerate([*telling, np.median(body), body.min(), body.max(), len(body)]))
    chance = 1.0
    for value, cell in zip(tail, last_cells, strict=True):
        decimals = re.search(r"[.,](\d+)$", cell)
        unit = max(10.0 ** -len(decimals[1]) if decimals else 1.0, 1e-12 * abs(value))
        match = next((key for key, summary in unused.items() if abs(summary - value) <= unit / 2), None)
        if match is None:
            return np.inf
        del unused[match]
        # Where runs repeat a value, as at a ceiling, one more of it shows nothing.
        if spread and match < len(telling) and np.sum(body == value) < (2 if match == 0 else 1):
            density = np.exp(-0.5 * min(((value - body.mean()) / spread) ** 2, 9)) / (2.5 * spread)
            chance *= min(1, unit * density)
    return max(chance, 1e-30)
