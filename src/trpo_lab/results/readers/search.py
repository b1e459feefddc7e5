"""The files that the user's paths lead to."""

import json
from collections.abc import Sequence
from pathlib import Path

from trpo_lab.errors import UserError
from trpo_lab.results.readers import arrays, json_lines, parquet, tensorboard_events
from trpo_lab.results.readers.request import Doubt

_SUFFIXES = (".csv", ".tsv", ".txt", ".json", *parquet.SUFFIXES, *arrays.SUFFIXES)
_NOT_RESULTS = ("license", "licence", "readme")
_SETTINGS = ("params.json", "config.json", "made-with.json", "pilot.json", "settings.jsonl")
_MANIFEST = "report.json"


def find_files(paths: Sequence[Path], left_out: dict[Path, str]) -> dict[Path, bool]:
    """Each file once, and whether it was named, rather than found in a folder."""
    files: dict[Path, tuple[Path, bool]] = {}
    for path in paths:
        if path.is_dir():
            files = {file.resolve(): (file, False) for file in _files_in(path, left_out)} | files
        elif not path.exists():
            raise UserError(f"{path} does not exist.")
        elif path.stem.lower() in _NOT_RESULTS and len(paths) > 1:
            left_out[path] = "as a licence or a note"  # A shell's `walker/*` brings it along.
        else:
            files[path.resolve()] = path, True
    return dict(sorted(files.values(), key=lambda file: not file[1]))


def _files_in(folder: Path, left_out: dict[Path, str]) -> list[Path]:
    files = [
        file
        for file in sorted(folder.rglob("*"))
        if file.is_file() and not any(part.startswith(".") for part in file.relative_to(folder).parts)
    ]
    reports = {each for file in files if file.name == _MANIFEST for each in _files_of_report(file)}
    reports.discard(folder / "tables/runs.csv" if reports.issuperset(files) else folder)
    for file in files:
        if file in reports:
            left_out[file] = "as part of a report"
        elif file.stem.lower() in _NOT_RESULTS:
            left_out[file] = "as a licence or a note"
        elif file.name in _SETTINGS:
            left_out[file] = "as settings, not results"
        elif file.suffix.lower() in (".xlsx", ".xls", ".ods"):
            left_out[file] = Doubt(f"{file} is a workbook. Save its sheet as 'CSV UTF-8'.")
        elif not (
            file.suffix.lower() in _SUFFIXES
            or json_lines.is_named_so(file)
            or tensorboard_events.is_named_so(file)
        ):
            left_out[file] = "as a type of file that is not read"
    return [file for file in files if file not in left_out]


def _files_of_report(manifest: Path) -> list[Path]:
    try:
        data = json.loads(manifest.read_bytes())
        return [manifest.parent / name for name in data["files"]] if data["generator"] == "trpo-lab" else []
    except OSError, ValueError, KeyError, TypeError:
        return []
