"""Where no seed names a run, only its returns can show that it was saved twice."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from trpo_lab.analysis.results import Run
from trpo_lab.analysis.wording import listed
from trpo_lab.errors import UserError

BEYOND_CHANCE = 3
"""Distinct returns that make a match a copy. Fewer can match by chance, as on a task that all runs solve."""


def check_copies(runs_by_source: Mapping[str, Sequence[Run]], seeded: Collection[str]) -> list[str]:
    """Refuse a source that repeats another's runs; in doubt, return a warning. `seeded` ones name seeds."""
    doubtful = []
    for (original, copy), runs in _repeats(runs_by_source).items():
        if original in seeded and copy in seeded:
            continue
        returns = np.concatenate([run.curve.values if run.curve else [run.final or 0.0] for run in runs])
        if len(np.unique(returns)) >= BEYOND_CHANCE:
            raise UserError(
                f"{copy} repeats the returns of {listed(dict.fromkeys(run.arm for run in runs))} in "
                f"{original}, so those runs would count twice. Pass only one of the two. If they are "
                "different runs, put them in one table with the columns arm, seed and return."
            )
        doubtful.append(copy)
    if not doubtful:
        return []
    return [
        f"Returns in {listed(dict.fromkeys(doubtful))} equal those of the same arm in another file. They "
        "count as further runs, which is wrong if they are copies."
    ]


def _repeats(runs_by_source: Mapping[str, Sequence[Run]]) -> dict[tuple[str, str], list[Run]]:
    """(original, copy) -> the copy's runs of each arm and environment of which the original has them all."""
    cells: dict[tuple[str, str], dict[str, list[Run]]] = defaultdict(lambda: defaultdict(list))
    for source, runs in runs_by_source.items():
        for run in runs:
            if run.status == "finished":
                cells[run.arm, run.env][source].append(run)
    repeats: dict[tuple[str, str], list[Run]] = defaultdict(list)
    for cell in (cell for cell in cells.values() if len(cell) > 1):
        marks = {source: Counter(map(_mark, runs)) for source, runs in cell.items()}
        holders: dict[str, list[str]] = defaultdict(list)
        for source in sorted(cell, key=lambda source: -len(cell[source])):
            candidates = holders[min(marks[source])]
            if original := next((other for other in candidates if marks[source] <= marks[other]), None):
                repeats[original, source] += cell[source]
            else:
                for mark in marks[source]:
                    holders[mark].append(source)
    return repeats


def _mark(run: Run) -> str:
    """Short of full precision, which a spreadsheet does not keep."""
    return f"{len(run.curve)} {run.measured('final'):.6g} {run.measured('mean') or 0:.6g}"
