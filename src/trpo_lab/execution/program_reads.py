"""From the notes that observer/sitecustomize.py took of a program, to a fingerprint of what it read."""

import json
import sys
from pathlib import Path

from trpo_lab.errors import UserError
from trpo_lab.execution.dependencies import edited_meanwhile
from trpo_lab.execution.worker_process import LAUNCH_VARIABLES
from trpo_lab.tracking.fingerprint import TOO_LARGE_TO_READ, WHOLE_FOLDER, Fingerprint, Places, package_of

OBSERVER, NOTES_VARIABLE = Path(__file__).with_name("observer"), "TRPO_LAB_NOTES"


def observed_reads(notes: Path, scratch: Path, places: Places) -> Fingerprint:
    """Without what the program made itself, in `scratch` or elsewhere. Raises if a file has changed since."""
    names, written, files = set(), {scratch}, []
    for kind, name, state in map(json.loads, notes.read_text().splitlines()):
        path = Path(name)
        if kind == "variable" and not name.startswith((*LAUNCH_VARIABLES, NOTES_VARIABLE)):
            names.add(f"${name}")
        elif kind == "wrote":
            written.add(path)
        elif kind in ("file", "folder") and written.isdisjoint([path, *path.parents]):
            files.append((path, kind, state))
    edited = []
    for path, kind, state in files:
        if state is None and path in written:
            continue  # a cache that it found empty
        if kind == "file" and state != _state(path):
            edited.append(places.name_of(path))
        names.update(
            _names_of_package(path) if package_of(path) else [places.name_of(path, kind == "folder")]
        )
    if edited:
        raise UserError(edited_meanwhile(dict.fromkeys(edited)))
    return {name: places.value_of(name) for name in sorted(names)}


def _state(path: Path) -> list[int] | None:
    return [path.stat().st_size, path.stat().st_ctime_ns] if path.is_file() else None


def _names_of_package(file: Path) -> list[str]:
    """A package of this environment goes by its name, and one of another environment by its place."""
    package = str(package_of(file))
    top = next(each for each in (file, *file.parents) if each.parent.name.endswith("-packages"))
    if str(top.parent) in sys.path:
        return [package]
    records = sorted(top.parent.glob(f"{package}[-_]*.dist-info/RECORD"))
    if package in TOO_LARGE_TO_READ and records:
        return list(map(str, records))
    return [str(top) + WHOLE_FOLDER * top.is_dir()]
