"""A document as the contents of its files."""

import base64
import csv
import io
from dataclasses import astuple

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from trpo_lab.report import escaping
from trpo_lab.report.document import Document, Table, cell_text
from trpo_lab.report.tables import evidence_table, verdicts_table
from trpo_lab.stats.intervals import Interval
from trpo_lab.verdicts.verdict import together_sentence
from trpo_lab.wording import one_line

_TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=select_autoescape(["html"]),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.filters.update(
    md=escaping.markdown,
    one_line=one_line,
    base64=lambda data: base64.b64encode(data).decode(),
    evidence=evidence_table,
    verdicts_table=verdicts_table,
    together=together_sentence,
    cell=cell_text,
    text_columns=lambda table: table.holds(str),
)
_PAGES = {name: _TEMPLATES.get_template(name) for name in ("report.html", "report.md")}


def as_csv(table: Table) -> str:
    """Numbers in full precision, and an interval as three columns."""
    is_interval = table.holds(Interval)
    header = []
    for name, split in zip(table.header, is_interval, strict=True):
        header += [name, f"{name} low", f"{name} high"] if split else [name]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(escaping.spreadsheet, header))
    for row in table.rows:
        cells: list[object] = []
        for cell, split in zip(row, is_interval, strict=True):
            if split:
                cells += astuple(cell) if isinstance(cell, Interval) else [cell, None, None]
            else:
                cells.append(escaping.spreadsheet(cell) if isinstance(cell, str) else cell)
        writer.writerow(cells)
    return text.getvalue()


def as_latex(table: Table) -> str:
    header, *rows = (
        " & ".join(map(escaping.latex, row)) + r" \\" for row in [table.header, *table.text_rows()]
    )
    alignment = "".join("l" if is_text else "r" for is_text in table.holds(str))
    lines = [r"% Needs \usepackage{booktabs}.", rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", header]
    return "\n".join([*lines, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}", ""])


def render(document: Document) -> dict[str, bytes]:
    """Every file but `report.json`, by its path in the report's folder."""
    contents = {name: page.render(report=document).encode() for name, page in _PAGES.items()}
    for table in document.all_tables():
        # The byte-order mark is how a spreadsheet knows that the file is UTF-8.
        contents[f"tables/{table.slug}.csv"] = as_csv(table).encode("utf-8-sig")
        contents[f"tables/{table.slug}.tex"] = as_latex(table).encode()
    for figure in [document.curves, *document.figures]:
        for index, panel in enumerate(figure.panels):
            contents |= {f"{figure.stem(index)}.{kind}": data for kind, data in panel.files.items()}
    return contents
