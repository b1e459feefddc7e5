"""A file as named columns of cells, however a spreadsheet or a person saved it."""

import csv
import io
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import pandas as pd
import pyarrow as pa

from trpo_lab.errors import UserError

MAX_BYTES = 500_000_000
MAX_COLUMNS = 2_000
HEAD_LINES = 60
# The comma is last, as a file that uses any of the others may hold decimal commas.
SEPARATORS = "\t;|,"
_LOOKS_NUMERIC = re.compile(r"[-+−]?[\d.,' ’\u00a0\u202f]*\d[.,]?(e[-+]?\d+)?|[-+]?(nan|inf)", re.IGNORECASE)

type Row = list[str]
type IsHeader = Callable[[Row], bool]


@dataclass(frozen=True)
class Sheet:
    source: str
    header: list[str]
    cells: pd.DataFrame
    """Its columns are positions in the header, and its index counts lines (rows, if there is no text)."""
    separator: str | None = None
    """None where the cells did not come from text."""
    preamble: str = ""
    notes: list[str] = field(default_factory=list)
    """What a reader of the report should know of how it was read."""

    def place(self, index: object) -> str:
        return f"{self.source}, {'row' if self.separator is None else 'line'} {index}"

    @classmethod
    def of_frame(cls, frame: pd.DataFrame, source: str) -> Sheet:
        if any(name is not None for name in frame.index.names):
            frame = frame.reset_index(allow_duplicates=True)
        cells = frame.set_axis(range(frame.shape[1]), axis=1).set_axis(range(1, len(frame) + 1))
        return cls(source, [str(name).strip() for name in frame.columns], cells)


def read_sheet(path: Path, is_header: IsHeader) -> Sheet:
    """`is_header` knows a header by its names. Failing that, it is the row of names above the numbers."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UserError(f"{path} is larger than {MAX_BYTES // 10**6} MB. Split it, or thin its curves.")
        if path.suffix.lower() in (".parquet", ".pq"):
            return Sheet.of_frame(pd.read_parquet(path), str(path))
        return _parse(str(path), path.read_text(encoding="utf-8-sig"), is_header)
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8' or as Parquet.") from error
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror or error}.") from error
    except (pa.ArrowException, csv.Error, pd.errors.ParserError) as error:
        raise UserError(f"Cannot read {path} as a table: {str(error).strip()}") from error


def _parse(source: str, text: str, is_header: IsHeader) -> Sheet:
    if "\0" in text:
        raise UserError(f"{source} is not UTF-8 text: it holds NUL bytes. Save it as 'CSV UTF-8'.")
    head = [match.group() for match in islice(re.finditer(r".*\n?", text), HEAD_LINES)]
    separator, start, header = _layout(source, head, is_header)
    if len(header) > MAX_COLUMNS:
        raise UserError(f"{source} has {len(header):,} columns; the limit is {MAX_COLUMNS:,}.")
    preamble = "".join(head[:start])
    # A first row of empty cells fixes the width, so that pandas refuses a longer row and names its line.
    width = max(len(header), *(len(row) for _, row in _rows(head, separator)), 1) + 1
    cells = pd.read_csv(
        io.BytesIO((separator * (width - 1) + "\n" * max(start, 1) + text[len(preamble) :]).encode()),
        sep=separator,
        names=range(width),
        dtype=str,
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
    )
    cells = cells.fillna("").apply(lambda column: column.str.strip())
    cells.index += 1 if start else 0
    header = header + [""] * (width - len(header))
    # Files that were joined end to end repeat their header.
    repeated = (cells == header).all(axis=1)
    cells = cells[(cells != "").any(axis=1) & ~repeated & ~_is_comment(cells)]
    used = [position for position in range(width) if header[position] or (cells[position] != "").any()]
    sheet = Sheet(
        source, [header[p] for p in used], cells[used].set_axis(range(len(used)), axis=1), separator, preamble
    )
    for position, name in enumerate(sheet.header):
        if not name and any(sheet.header[:position]) and not _is_index(sheet.cells[position]):
            line = (sheet.cells[position] != "").idxmax()
            raise UserError(
                f"{sheet.place(line)} has a value, '{sheet.cells[position][line]}', under no column name. "
                "Name the column, or put quotes round a cell that holds the separator."
            )
    return sheet


def _is_index(cells: pd.Series) -> bool:
    return len(cells) > 1 and cells.tolist() == [str(row) for row in range(len(cells))]


def _is_comment(cells: pd.DataFrame) -> pd.Series:
    return cells[0].str.match(r"#(\s|\{|$)") & (cells.iloc[:, 1:] == "").all(axis=1)


def _rows(head: list[str], separator: str) -> list[tuple[int, Row]]:
    """Each row that has content, with the number of its last line."""
    reader = csv.reader(head, delimiter=separator, skipinitialspace=True)
    rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    return [(line, row) for line, row in rows if any(row)]


def _layout(source: str, head: list[str], is_header: IsHeader) -> tuple[str, int, Row]:
    """The separator, the number of lines before the data, and the header."""
    by_separator = {separator: _rows(head, separator) for separator in SEPARATORS}
    for separator, rows in by_separator.items():
        for line, row in rows:
            if sum(map(bool, row)) > 1 and is_header(row):
                return separator, line, row
    for separator, rows in by_separator.items():
        if found := _names_above_numbers(rows):
            return separator, *found
    for separator, rows in by_separator.items():
        for position, (line, (first, *others)) in enumerate(rows):
            if _LOOKS_NUMERIC.fullmatch(first) and not any(others):
                name = rows[position - 1][1][0] if position else ""
                return separator, line - 1, ["" if name.startswith("#") else name]
    raise UserError(
        f"{source} has no header with numbers under it in its first {HEAD_LINES} lines. Expected the columns "
        "arm, seed and return, or a column of returns for each arm, separated by commas, semicolons or tabs."
    )


def _names_above_numbers(rows: list[tuple[int, Row]]) -> tuple[int, Row] | None:
    """The first row that names every column of numbers (an index may go unnamed) and has numbers below it."""
    numeric = [
        {column for column, cell in enumerate(row) if _LOOKS_NUMERIC.fullmatch(cell)} for _, row in rows
    ]
    filled = sorted(set().union(*numeric[1:]))
    for position, (line, row) in enumerate(rows[:-1]):
        names = [row[column] if column < len(row) else "" for column in filled]
        if len(row) > 1 and any(names) and names.count("") <= 1 and numeric[position + 1]:
            # A row of numbers is a header only beside a corner cell that is not one: ",0.01,0.1".
            is_data = numeric[position] and (0 in numeric[position] or (row[0] and 0 not in filled))
            return None if is_data else (line, row)
    return None
