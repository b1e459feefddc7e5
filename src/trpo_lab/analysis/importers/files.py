"""Files and folders, as results."""

from collections.abc import Sequence
from pathlib import Path

from trpo_lab.analysis.importers import sb3
from trpo_lab.analysis.importers.numbers import Decimal
from trpo_lab.analysis.importers.rows import finish_runs, refuse_too_many, runs_of_rows
from trpo_lab.analysis.importers.sheet import Sheet, read_sheet
from trpo_lab.analysis.importers.tables import is_tidy, table_rows
from trpo_lab.analysis.output.folder import MANIFEST, files_of_report
from trpo_lab.analysis.results import Results, Run
from trpo_lab.analysis.wording import one_line
from trpo_lab.errors import UserError
from trpo_lab.spec.limits import MAX_RUNS

SUFFIXES = (".csv", ".tsv", ".parquet", ".pq")
NOT_RESULTS = ("license", "licence", "readme")


def read_results(paths: Sequence[Path], decimal: Decimal | None = None, normalize: bool = True) -> Results:
    runs: list[Run] = []
    notes: list[str] = []
    logs: dict[Path, list[Sheet]] = {}
    for path in _files(paths):
        sheet = read_sheet(path, lambda header: sb3.is_log(header) or is_tidy(header))
        if sb3.is_log(sheet.header):
            logs.setdefault(path.resolve().parent, []).append(sheet)
        else:
            runs += runs_of_rows(table_rows(sheet, one_line(path.stem), decimal), sheet.notes)
            notes += sheet.notes
            refuse_too_many(len(runs), "run", MAX_RUNS)
    if logs:
        rows = {folder: sb3.folder_rows(sheets, decimal) for folder, sheets in logs.items()}
        arms = sb3.arm_names({folder: table["env"].iloc[0] for folder, table in rows.items()})
        for folder, table in rows.items():
            seed = str(Path(logs[folder][0].source).parent)
            runs += runs_of_rows(table.assign(arm=arms[folder], seed=seed), notes)
    notes += finish_runs(runs)
    return Results(
        runs,
        paired=False,
        normalize=normalize,
        notes=list(dict.fromkeys(notes)),
        method=[sb3.METHOD] if logs else [],
    )


def _files(paths: Sequence[Path]) -> list[Path]:
    """Each file once. `walker/*` brings a licence with it, and a folder may hold an earlier report."""
    files = []
    for path in paths:
        if path.is_dir():
            files += _files_in(path)
        elif not path.exists():
            raise UserError(f"{path} does not exist.")
        elif path.stem.lower() not in NOT_RESULTS or len(paths) == 1:
            files.append(path)
    if not files:
        raise UserError("None of these files holds results.")
    return list({file.resolve(): file for file in files}.values())


def _files_in(folder: Path) -> list[Path]:
    ours = {file for manifest in folder.rglob(MANIFEST) for file in files_of_report(manifest.parent)}
    files = [
        file
        for file in sorted(folder.rglob("*"))
        if file.is_file()
        and file not in ours
        and file.stem.lower() not in NOT_RESULTS
        and not any(part.startswith(".") for part in file.relative_to(folder).parts)
    ]
    # Beside tables, a text file is a log or a note.
    for suffixes in (SUFFIXES, (".txt",)):
        if found := [file for file in files if file.suffix.lower() in suffixes]:
            return found
    raise UserError(f"{folder} holds no file that ends in {', '.join(SUFFIXES)} or .txt.")
