"""A report's content, before it is given a format."""

from dataclasses import dataclass, field
from typing import Any

from trpo_lab.stats.intervals import Interval
from trpo_lab.verdicts.verdict import Verdict
from trpo_lab.wording import in_cell, number, one_line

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
    """By format: always `svg`, and `pdf` on request."""


@dataclass(frozen=True)
class Figure:
    slug: str
    title: str
    caption: str
    panels: list[Panel]

    def stem(self, index: int) -> str:
        return f"figures/{self.slug}-{index + 1}"


@dataclass
class Document:
    title: str
    question: str
    overview: str
    warnings: list[str]
    verdicts: list[Verdict]
    together: str
    """Which verdicts hold all together."""
    figures: list[Figure]
    tables: list[Table]
    method: list[str]
    method_tables: list[Table]
    losses: Table
    """The runs that diverged or are missing."""
    commands: dict[str, str]
    data: dict[str, Any]
    """What `report.json` holds."""
    exports: list[Table] = field(default_factory=list)
    """Written as files, but not shown."""
