"""Runs that were given twice. Where no seed names a run, only its returns can show that."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from trpo_lab.errors import UserError
from trpo_lab.results.readers.part import Part
from trpo_lab.wording import listed

BEYOND_CHANCE = 3
"""Distinct returns that make a match a copy. Fewer can match by chance, as on a task that all runs solve."""
_RUN = ["arm", "env", "seed"]


def check_copies(rows: pd.DataFrame, parts: Sequence[Part]) -> list[str]:
    """Refuse a part that repeats another's runs; in doubt, return a warning. `rows` has each one's `part`."""
    if len(parts) == 1:
        return []
    finite = rows["return"].where(np.isfinite(rows["return"]))
    by_run = finite.groupby([rows[name] for name in (*_RUN, "part")], sort=False)
    runs = by_run.agg(["count", "mean", "min", "max"]).reset_index()
    if (twice := runs.duplicated(_RUN, keep=False)).any():
        first, second = runs[(runs[_RUN] == runs.loc[twice.idxmax(), _RUN]).all(axis=1)].iloc[:2].itertuples()
        raise UserError(
            f"The run of {first.arm} on {first.env} with seed {first.seed} is given twice, in "
            f"{parts[first.part].source} and {parts[second.part].source}. Pass it once, or give different "
            "runs different seeds."
        )
    doubtful = []
    for (original, copy), cells in _repeats(runs[runs["count"] > 0]).items():
        if parts[original].names_seeds and parts[copy].names_seeds:
            continue
        own = parts[copy].rows
        returns = own["return"][pd.MultiIndex.from_frame(own[["arm", "env"]]).isin(cells)]
        if returns.nunique() >= BEYOND_CHANCE:
            raise UserError(
                f"{parts[copy].source} repeats the returns of "
                f"{listed(dict.fromkeys(arm for arm, _ in cells))} in {parts[original].source}, so those "
                "runs would count twice. Pass only one of the two. If they are different runs, put them in "
                "one table with the columns arm, seed and return."
            )
        doubtful.append(parts[copy].source)
    if not doubtful:
        return []
    return [
        f"Returns in {listed(dict.fromkeys(doubtful))} equal those of the same arm in another file. They "
        "count as further runs, which is wrong if they are copies."
    ]


def _repeats(runs: pd.DataFrame) -> dict[tuple[int, int], list[tuple[str, str]]]:
    """(original, copy) -> each arm and environment of which the original has all the copy's runs."""
    cells: dict[tuple[str, str], dict[int, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for arm, env, _, part, count, *summaries in runs.itertuples(index=False):
        # Short of full precision, which a spreadsheet does not keep.
        cells[arm, env][part][f"{count} " + " ".join(f"{value:.6g}" for value in summaries)] += 1
    repeats = defaultdict(list)
    for cell, marks in cells.items():
        holders: dict[str, list[int]] = defaultdict(list)
        for part in sorted(marks, key=lambda part: -marks[part].total()):
            originals = [other for other in holders[min(marks[part])] if marks[part] <= marks[other]]
            if originals:
                repeats[originals[0], part].append(cell)
            else:
                for mark in marks[part]:
                    holders[mark].append(part)
    return repeats
