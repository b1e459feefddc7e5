"""A report's tables and figures, as a paper takes them."""

import shutil
import subprocess

import pytest
from fake_tracker import FakeTracker

from trpo_lab.cli.reporting import report_sweep
from trpo_lab.report.build import Options

pytestmark = pytest.mark.browser

NAMES = [r"$\frac{a}$ 5%_&#^~", "[first] *star* <a|b>", "TD(λ) 2Δ ×3 −1 é", r"\end{tabular}\input{absent}"]


def test_every_table_and_figure_compiles(tmp_path):
    assert shutil.which("pdflatex"), "There is no pdflatex on PATH. `make test-browser` installs it."
    tracker = FakeTracker()
    for name in NAMES:
        for lr in (0.1, 0.2):
            tracker.add({"variant": name, "lr": lr}, [73.25, 73.25, 73.25, None], noise=0)
    report_sweep(tracker, tracker.record, tmp_path, Options(pdf=True))
    tables, figures = sorted(tmp_path.glob("tables/*.tex")), sorted(tmp_path.glob("figures/*.pdf"))
    assert {"summary", "returns", "verdicts", "effects", "settings", "runs"} <= {each.stem for each in tables}
    pages = [rf"\input{{tables/{each.name}}}\newpage" for each in tables]
    pages += [rf"\includegraphics{{figures/{each.name}}}\newpage" for each in figures]
    opening = r"\pdfcompresslevel=0 \documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    (tmp_path / "paper.tex").write_text("\n".join([opening, *pages, r"\end{document}"]))

    latex = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "-no-shell-escape", "paper.tex"]
    done = subprocess.run(latex, cwd=tmp_path, capture_output=True, text=True, errors="replace", timeout=120)
    assert done.returncode == 0, done.stdout[-2000:]
    assert "Missing character" not in (tmp_path / "paper.log").read_text(errors="replace")
    assert b"(73.25)" in (tmp_path / "paper.pdf").read_bytes()
