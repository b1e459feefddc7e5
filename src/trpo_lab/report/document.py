"""A report's content, before it is given a format."""

from dataclasses import dataclass, field
from typing import Any, Self

from trpo_lab.stats.intervals import Interval
from trpo_lab.verdicts.answer import Answer
from trpo_lab.verdicts.verdict import Verdict
from trpo_lab.wording import in_cell, number, one_line

MOST_PARAGRAPHS = 15


class Link(str):
    """Text that leads to `address`, in the formats that have links."""

    address: str

    def __new__(cls, text: str, address: str) -> Self:
        link = super().__new__(cls, text)
        link.address = address
        return link


type Cell = str | int | float | Interval | None


def cell_text(cell: Cell) -> str:
    if isinstance(cell, Interval):
        return in_cell(cell)
    if isinstance(cell, int):
        return f"{cell:,}"
    return one_line(cell) if isinstance(cell, str) else number(cell)


@dataclass(frozen=True)
class Table:
    slug: str
    """The name of its files."""
    title: str
    header: list[str]
    rows: list[list[Cell]]
    caption: str = ""
    footnote: str = ""

    def text_rows(self) -> list[list[str]]:
        return [[cell_text(cell) for cell in row] for row in self.rows]

    def holds(self, kind: type) -> list[bool]:
        """For each column, whether it has a cell of that kind."""
        return [any(isinstance(row[column], kind) for row in self.rows) for column in range(len(self.header))]


@dataclass(frozen=True)
class Panel:
    """One chart. A figure's panels stand side by side on a wide screen and stacked on a phone."""

    title: str
    files: dict[str, bytes]
    """By format: always `svg` and `csv`, and `pdf` on request."""


@dataclass(frozen=True)
class Figure:
    slug: str
    title: str
    caption: str
    panels: list[Panel]

    def stem(self, index: int) -> str:
        return f"figures/{self.slug}-{index + 1}"


@dataclass(frozen=True)
class Advice:
    text: str
    command: str = ""

    def __str__(self) -> str:
        return f"{self.text} {self.command}".strip()


@dataclass
class Document:
    title: str
    source: str
    overview: str
    warnings: list[str]
    answers: list[Answer]
    key_to_answers: str
    still_open: Advice | None
    curves: Figure
    main_table: Table
    verdicts: list[Verdict]
    are_declared: bool
    """Whether the verdicts are on a study's claims."""
    effects: list[Verdict]
    """Of a grid's keys. They take the place of its pairs on the page."""
    other_score: Advice | None
    figures: list[Figure]
    tables: list[Table]
    method: list[str]
    method_tables: list[Table]
    losses: Table
    """The runs that diverged or are missing."""
    origin_tables: list[Table]
    commands: dict[str, str]
    data: dict[str, Any]
    """What `report.json` holds."""
    exports: list[Table] = field(default_factory=list)
    """Written as files, but not shown."""

    @property
    def is_crowded(self) -> bool:
        """Whether there are too many pairs to give each a paragraph."""
        return not self.are_declared and len(self.verdicts) > MOST_PARAGRAPHS

    def all_tables(self) -> list[Table]:
        shown = [self.main_table, *self.tables, *self.method_tables, self.losses, *self.origin_tables]
        return [table for table in [*shown, *self.exports] if table.rows]
