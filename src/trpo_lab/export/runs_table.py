"""runs.csv: each run with every value that a verdict takes from it, and the check of that file."""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from trpo_lab.errors import UserError
from trpo_lab.export.contents import Export
from trpo_lab.export.judging import Judged
from trpo_lab.report import escaping
from trpo_lab.report.document import Cell, Table
from trpo_lab.results.readers.names import plain
from trpo_lab.results.readers.sheet import read_sheet
from trpo_lab.study.claims.measures import measure_of
from trpo_lab.study.claims.tracks import ratio_at
from trpo_lab.study.declaration import Tracks
from trpo_lab.verdicts.learning_curves import gain
from trpo_lab.wording import counted, one_line

_COLUMNS = ["run", "phase", "arm", "env", "seed", "settings", "status", "digest"]
_COLUMNS += ["final", "mean", "floor", "reference", "gain", "bound share"]
_ARITHMETIC = 1e-12
"""Another NumPy may sum in another order. A file that was edited gets no such allowance."""


def runs_table(export: Export, judged: Judged) -> Table:
    runs = {run.run_id: run for run in (*judged.tuning_runs, *judged.results.runs)}
    claims = dict(_values_by_claim(judged))
    rows: list[list[Cell]] = []
    for exported in export.runs:
        run, is_tuning = runs[str(exported.run)], export.configuration(exported).is_tuning
        rows.append(
            [
                *(exported.run, "tuning" if is_tuning else "fresh", run.arm, run.env, exported.seed),
                *(exported.settings, run.status, exported.digest),
                *(run.measured("final"), run.measured("mean"), run.floor, run.reference),
                None if is_tuning or run.status == "missing" else gain(run),
                run.metrics.get("total/bound_share"),
                *(values.get(run.run_id) for values in claims.values()),
            ]
        )
    return Table("runs", "Runs", [*_COLUMNS, *claims], rows)


def _values_by_claim(judged: Judged) -> Iterator[tuple[str, dict[str | None, Cell]]]:
    """Of the runs that the claim was judged on."""
    claims = judged.evidence.study.claims if judged.evidence else {}
    for number, (name, claim) in enumerate(claims.items(), 1):
        assert judged.evidence
        verdict = judged.verdicts[one_line(name)]
        evidence, values = judged.evidence.as_given_to(name), dict[str | None, Cell]()
        if verdict.seeds:
            is_ratio = isinstance(claim, Tracks)
            measure = ratio_at(evidence, claim) if isinstance(claim, Tracks) else measure_of(evidence, claim)
            for run in evidence.results.runs:
                if run.env in verdict.seeds.get(run.arm, ()):
                    is_lost = run.status == "missing" or (run.status == "diverged" and not is_ratio)
                    values[run.run_id] = run.status if is_lost else _or_missing(measure.of(run))
        yield f"claim {number}: {verdict.name}", values


def _or_missing(value: float | None) -> Cell:
    return "missing" if value is None else value


def table_differences(path: Path, table: Table, export: Export, is_as_exported: bool) -> Iterator[str]:
    """By its cells, so that a spreadsheet may sort the file, or save it with other separators."""
    sheet = read_sheet(path, lambda row: {"run", "digest"} <= set(map(plain, row)))
    columns = [sheet.column(name) for name in table.header]
    if None in columns:
        raise UserError(f"{path} has no column '{table.header[columns.index(None)]}'.")
    expected, rounded = {str(row[0]): row for row in table.rows}, []
    for line, *cells in sheet.cells[columns].itertuples():
        number = _as_number(cells[0])
        if number is None or (row := expected.pop(f"{number:.15g}", None)) is None:
            yield f"{path.name}, line {line}: the run '{cells[0]}' stands twice, or was not exported."
            continue
        for name, cell, value in zip(table.header, cells, row, strict=True):
            if not _is_same(cell, value, _ARITHMETIC * is_as_exported):
                place = f"{path.name}, line {line}, {export.name_of(export.runs[int(number) - 1])}"
                found = (
                    f"{place}: {name} is {cell or 'empty'}, but its record gives {_as_text(value) or 'none'}."
                )
                if _is_rounded(cell, value):
                    rounded.append(found)
                else:
                    yield found
    for number_left in expected:
        yield f"{path.name} has no line for {export.name_of(export.runs[int(number_left) - 1])}."
    if rounded:
        yield (
            f"{path.name} has {counted(len(rounded), 'number')} rounded, as a spreadsheet does on saving. "
            f"Put back the file as it was exported. The first: {rounded[0]}"
        )


def _as_text(value: Cell) -> str:
    return "" if value is None else escaping.spreadsheet(value) if isinstance(value, str) else str(value)


def _as_number(cell: str) -> float | None:
    with suppress(ValueError):
        return float(cell.replace(",", ".").replace("−", "-"))
    return None


def _is_same(cell: str, value: Cell, tolerance: float) -> bool:
    if cell.removeprefix("'") == _as_text(value).removeprefix("'"):
        return True
    if not isinstance(value, int | float) or (number := _as_number(cell)) is None:
        return False
    return number == value or (
        isinstance(value, float) and math.isclose(number, value, rel_tol=tolerance, abs_tol=tolerance)
    )


def _is_rounded(cell: str, value: Cell) -> bool:
    """A digest too can look like a number."""
    number, exact = _as_number(cell), _as_number(_as_text(value))
    return exact is not None and any(number == float(f"{exact:.{digits}g}") for digits in range(1, 17))
