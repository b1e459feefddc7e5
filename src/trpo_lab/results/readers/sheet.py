"""A file as named columns of cells, however a spreadsheet or a person saved it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from trpo_lab.errors import UserError
from trpo_lab.results.readers.names import find, plain
from trpo_lab.results.readers.request import UnrecognisedError

MAX_COLUMNS = 10_000
HEAD_LINES = 60
# The comma is last, as a file that uses any of the others may hold decimal commas.
SEPARATORS = "\t;|,"
UNNAMED = "Unnamed: "
"""Followed by its position, the name that pandas gives to a column without one."""
_CELLS_AT_ONCE = 1_000_000
_LOOKS_NUMERIC = re.compile(r"[-+−]?[\d.,' ’\u00a0\u202f]*\d[.,]?(e[-+]?\d+)?|[-+]?(nan|inf)", re.IGNORECASE)

type Row = list[str]
type IsHeader = Callable[[Row], bool]


@dataclass(eq=False)
class Sheet:
    path: Path
    names: list[str]
    """The header, without its empty cells."""
    parse: Callable[[], pd.DataFrame]
    separator: str | None = None
    """None where the cells did not come from delimited text."""
    preamble: str = ""
    notes: list[str] = field(default_factory=list)
    """What a reader of the report should know of how it was read."""

    @cached_property
    def cells(self) -> pd.DataFrame:
        """Indexed by line (by row, if there is no text). Parsed only once the header is known to matter."""
        counts = Counter(map(plain, self.names))
        if twice := [name for name in self.names if counts[plain(name)] > 1]:
            raise UserError(f"{self.path} has more than one column called '{twice[0]}'.")
        return self.parse()

    def column(self, *names: str) -> str | None:
        return find(names, self.names)

    def place(self, index: object) -> str:
        return f"{self.path}, {'row' if self.separator is None else 'line'} {index}"

    @classmethod
    def of_frame(cls, frame: pd.DataFrame, path: Path) -> Sheet:
        if any(name is not None for name in frame.index.names):
            frame = frame.reset_index(allow_duplicates=True)
        names = [str(name).strip() for name in frame.columns]
        return cls(path, names, lambda: frame.set_axis(names, axis=1).set_axis(range(1, len(frame) + 1)))


def is_unnamed(name: str) -> bool:
    return name.casefold().startswith(UNNAMED.casefold())


def read_text(path: Path, lines: int | None = None) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read() if lines is None else "".join(islice(file, lines))
    except UnicodeDecodeError as error:
        raise UnrecognisedError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8' or as Parquet.") from error
    if "\0" in text:
        raise UnrecognisedError(f"{path} is not UTF-8 text: it holds NUL bytes. Save it as 'CSV UTF-8'.")
    return text


def read_sheet(path: Path, is_header: IsHeader) -> Sheet:
    """`is_header` knows a header by its names. Failing that, it is the row of names above the numbers."""
    head = io.StringIO(read_text(path, HEAD_LINES)).readlines()
    try:
        by_separator = {separator: _rows(head, separator) for separator in SEPARATORS}
    except csv.Error as error:
        raise UnrecognisedError(f"Cannot read {path} as a table: {error}") from error
    separator, start, header = _layout(path, by_separator, is_header)
    width = max(len(header), *(len(row) for _, row in by_separator[separator])) + 1
    if width > MAX_COLUMNS + 1:
        raise UserError(f"{path} has {width - 1:,} columns; the limit is {MAX_COLUMNS:,}.")
    preamble = "".join(head[:start])
    parse = partial(_parse, path, separator, preamble, header + [""] * (width - len(header)))
    return Sheet(path, [name for name in header if name], parse, separator, preamble)


def _parse(path: Path, separator: str, preamble: str, header: Row) -> pd.DataFrame:
    start = preamble.count("\n")
    # A first row of empty cells fixes the width, so that pandas refuses a longer row and names its line.
    content = (
        separator * (len(header) - 1) + "\n" * max(start, 1) + read_text(path)[len(preamble) :]
    ).encode()
    try:
        chunks = pd.read_csv(
            io.BytesIO(content),
            sep=separator,
            names=range(len(header)),
            dtype=str,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            chunksize=max(_CELLS_AT_ONCE // len(header), 10_000),
        )
        cells = pd.concat(_rows_of_data(chunk, header) for chunk in chunks)
    except pd.errors.ParserError as error:
        raise UserError(f"Cannot read {path} as a table: {str(error).strip()}") from error
    cells.index += 1 if start else 0
    used = [position for position, name in enumerate(header) if name or (cells[position] != "").any()]
    for position in used:
        if not header[position] and any(header[:position]) and not _counts_rows(cells[position]):
            line = (cells[position] != "").idxmax()
            raise UserError(
                f"{path}, line {line} has a value, '{cells[position][line]}', under no column name. "
                "Name the column, or put quotes round a cell that holds the separator."
            )
    return cells[used].set_axis([header[position] or f"{UNNAMED}{position}" for position in used], axis=1)


def _rows_of_data(cells: pd.DataFrame, header: Row) -> pd.DataFrame:
    """Without empty rows, comments, and the headers of files that were joined end to end."""
    cells = cells.apply(lambda column: column.fillna("").str.strip())
    filled = (cells != "").to_numpy().sum(axis=1)
    is_comment = cells[0].str.match(r"#\{") | (cells[0].str.match(r"#(\s|$)") & (filled == 1))
    is_header = np.all([cells[position] == name for position, name in enumerate(header)], axis=0)
    return cells[(filled > 0) & ~is_comment & ~is_header]


def _counts_rows(cells: pd.Series) -> bool:
    return len(cells) > 1 and cells.tolist() == [str(row) for row in range(len(cells))]


def _rows(head: Iterable[str], separator: str) -> list[tuple[int, Row]]:
    """Each row that has content, with the number of its last line."""
    reader = csv.reader(head, delimiter=separator, skipinitialspace=True)
    rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    return [(line, row) for line, row in rows if any(row)]


def _layout(
    path: Path, by_separator: dict[str, list[tuple[int, Row]]], is_header: IsHeader
) -> tuple[str, int, Row]:
    """The separator, the number of lines before the data, and the header."""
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
    raise UnrecognisedError(
        f"{path} has no header with numbers under it in its first {HEAD_LINES} lines. Expected the columns "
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
