"""Files and folders, as results."""

from collections.abc import Sequence
from pathlib import Path

from trpo_lab.analysis.importers import sb3
from trpo_lab.analysis.importers.columns import roles
from trpo_lab.analysis.importers.copies import check_copies
from trpo_lab.analysis.importers.numbers import Decimal
from trpo_lab.analysis.importers.rows import finish_runs, refuse_too_many, runs_of_rows
from trpo_lab.analysis.importers.sheet import Sheet, read_sheet
from trpo_lab.analysis.importers.tables import is_tidy, table_rows
from trpo_lab.analysis.output.folder import MANIFEST, files_of_report
from trpo_lab.analysis.results import Results, Run
from trpo_lab.analysis.wording import listed, one_line
from trpo_lab.errors import UserError
from trpo_lab.spec.limits import MAX_RUNS

SUFFIXES = (".csv", ".tsv", ".parquet", ".pq")
NOT_RESULTS = ("license", "licence", "readme")
BY_FILE = "\n"
"""Stands for the arm of a table that names none. No name read from a table has a line break."""


def read_results(paths: Sequence[Path], decimal: Decimal | None = None, normalize: bool = True) -> Results:
    runs: list[Run] = []
    notes: list[str] = []
    by_source: dict[str, list[Run]] = {}
    seeded: set[str] = set()
    logs: dict[Path, list[Sheet]] = {}
    named_by_file: dict[tuple[str, str], list[Path]] = {}
    for path in _files(paths):
        sheet = read_sheet(path, lambda header: sb3.is_log(header) or is_tidy(header))
        if sb3.is_log(sheet.header):
            logs.setdefault(path.resolve().parent, []).append(sheet)
        else:
            table = table_rows(sheet, BY_FILE, decimal)
            stem, unnamed = one_line(path.stem), table["arm"] == BY_FILE
            for env in table["env"][unnamed].unique():
                named_by_file.setdefault((stem, env), []).append(path)
            table["arm"] = table["arm"].mask(unnamed, stem)
            by_source[sheet.source] = runs_of_rows(table, sheet.notes)
            runs += by_source[sheet.source]
            if {"seed", "return"} <= roles(sheet.header).keys():
                seeded.add(sheet.source)
            notes += sheet.notes
            if "eval_return" in table and table["eval_return"].notna().any():
                notes.append(f"In {path}, a run's final score is its last eval_return, where it has one.")
            refuse_too_many(len(runs), "run", MAX_RUNS)
    for (arm, env), files in named_by_file.items():
        _refuse_namesakes(arm, env, files)
    if logs:
        rows = {folder: sb3.folder_rows(sheets, decimal) for folder, sheets in logs.items()}
        arms = sb3.arm_names({folder: table["env"].iloc[0] for folder, table in rows.items()})
        for folder, table in rows.items():
            seed = str(Path(logs[folder][0].source).parent)
            by_source[seed] = runs_of_rows(table.assign(arm=arms[folder], seed=seed), notes)
            runs += by_source[seed]
    notes += finish_runs(runs)
    notes += check_copies(by_source, seeded)
    return Results(
        runs,
        paired=False,
        normalize=normalize,
        notes=list(dict.fromkeys(notes)),
        method=[sb3.METHOD] if logs else [],
    )


def _refuse_namesakes(arm: str, env: str, files: Sequence[Path]) -> None:
    """`seed0/ppo.csv` and `seed1/ppo.csv` are one arm; `ppo/results.csv` and `sac/results.csv` are not."""
    if len(set(sb3.arm_names({file.resolve().parent: env for file in files}).values())) > 1:
        raise UserError(
            f"{listed(files)} name no arm, and would be pooled as the arm '{arm}'. Name each file after "
            "its arm, or add a column 'arm'."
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
