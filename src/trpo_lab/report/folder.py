"""A report's folder. `report.json` lists its files, so a rebuild replaces those and no others."""

import json
from pathlib import Path
from typing import Any

from trpo_lab.errors import UserError

GENERATOR = "trpo-lab"
MANIFEST = "report.json"


def earlier_report(folder: Path) -> dict[str, Any]:
    """Its `report.json`, if there is one."""
    try:
        data = json.loads((folder / MANIFEST).read_bytes())
        return dict(data) if data["generator"] == GENERATOR else {}
    except OSError, ValueError, KeyError, TypeError:
        return {}


def files_of_report(folder: Path) -> set[Path]:
    """What an earlier report wrote here."""
    try:
        listed = [folder / name for name in earlier_report(folder).get("files", [])]
    except TypeError:
        return set()
    return {path for path in listed if path.resolve().is_relative_to(folder.resolve())}


def write_folder(folder: Path, contents: dict[str, bytes], data: dict[str, Any]) -> None:
    manifest = {**data, "generator": GENERATOR, "files": [MANIFEST, *contents]}
    # The list goes first, so that a write cut short leaves no file that the next one dare not replace.
    contents = {MANIFEST: json.dumps(manifest, indent=1, allow_nan=False).encode() + b"\n", **contents}
    earlier, targets = files_of_report(folder), [folder / name for name in contents]
    for path in targets:
        if path.exists() and path not in earlier:
            raise UserError(f"{path} exists and no report wrote it. Choose another folder with --out.")
    try:
        for path in earlier.difference(targets):
            path.unlink(missing_ok=True)
        for path, content in zip(targets, contents.values(), strict=True):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
    except OSError as error:
        raise UserError(f"Cannot write the report into {folder}: {error.strerror}.") from error
