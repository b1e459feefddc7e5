"""Each file to the reader of its format, which is known by the file's name or its header."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType

from trpo_lab.errors import UserError
from trpo_lab.results.readers import (
    arrays,
    baselines,
    json_lines,
    omnisafe,
    own_runs,
    parquet,
    ray_tune,
    rliable,
    sb3_evaluations,
    sb3_monitor,
    sb3_progress,
    spinning_up,
    tensorboard_csv,
    tensorboard_events,
    tidy,
    wandb_chart,
    wandb_history,
    wide,
)
from trpo_lab.results.readers.log import Log
from trpo_lab.results.readers.names import NAMES, find
from trpo_lab.results.readers.part import Part
from trpo_lab.results.readers.request import Request, UnrecognisedError
from trpo_lab.results.readers.sheet import Row, Sheet, read_sheet

MAX_BYTES = 1_000_000_000
LOG_TABLES = (
    wandb_chart,
    tensorboard_csv,
    sb3_progress,
    ray_tune,
    spinning_up,
    baselines,
    omnisafe,
    wandb_history,
)
"""Each has `recognises(header)` and `read(sheet, request)`. The first that recognises a table reads it."""


@dataclass
class Found:
    logs: list[Log] = field(default_factory=list)
    tables: dict[Path, Sheet] = field(default_factory=dict)
    """Not yet read, since a table beside a trainer's logs may be none of the results."""
    parts: list[Part] = field(default_factory=list)
    unrecognised: dict[Path, UserError] = field(default_factory=dict)


def open_files(files: Iterable[Path], request: Request) -> Found:
    found = Found()
    events: dict[Path, list[Path]] = defaultdict(list)
    monitors: dict[Path, list[Sheet]] = defaultdict(list)
    for path, members in _with_datasets(files).items():
        try:
            if sum(file.stat().st_size for file in members) > MAX_BYTES:
                raise UserError(
                    f"{path} is larger than {MAX_BYTES // 10**6:,} MB. Split it, or thin its curves."
                )
            if tensorboard_events.is_named_so(path):
                events[path.resolve().parent].append(path)
            elif sheet := _open(path, members, request, found):
                if sb3_monitor.recognises(sheet.names):
                    monitors[path.resolve().parent].append(sheet)
                elif reader := _log_reader(sheet.names, request):
                    found.logs += reader.read(sheet, request)
                else:
                    found.tables[path] = sheet
        except UnrecognisedError as error:
            found.unrecognised[path] = error
    found.logs += [log for sheets in monitors.values() for log in sb3_monitor.read_folder(sheets, request)]
    found.logs += [log for paths in events.values() for log in tensorboard_events.read_folder(paths)]
    return found


def read_table(sheet: Sheet, request: Request) -> Part:
    if own_runs.recognises(sheet.names):
        return own_runs.read(sheet, request)
    return (tidy.read if is_declared(sheet.names, request) else wide.read)(sheet, request)


def is_declared(header: Row, request: Request) -> bool:
    """Whether a table says by its header that it holds results."""
    return own_runs.recognises(header) or (not request.wide and tidy.recognises(header, request))


def _with_datasets(files: Iterable[Path]) -> dict[Path, list[Path]]:
    members = defaultdict(list)
    for file in files:
        members[parquet.dataset_of(file) if file.suffix.lower() in parquet.SUFFIXES else file].append(file)
    return members


def _open(path: Path, members: list[Path], request: Request, found: Found) -> Sheet | None:
    """A table is returned; anything else goes into `found`."""
    suffix = members[0].suffix.lower()
    if suffix in parquet.SUFFIXES:
        return parquet.read(path, members)
    if path.stem == "progress" and not path.stat().st_size:
        found.logs.append(Log("empty log", [path], path.parent, {}))  # The run died before its first row.
    elif json_lines.is_named_so(path):
        return json_lines.read(path)
    elif suffix in (*arrays.SUFFIXES, ".json"):
        content = rliable.arrays_in_json(path) if suffix == ".json" else arrays.read_arrays(path)
        if sb3_evaluations.recognises(content):
            found.logs += sb3_evaluations.read(path, content)
        else:
            found.parts.append(rliable.read(path, content, request))
    else:
        return read_sheet(path, lambda header: _is_header(header, request))
    return None


def _is_header(header: Row, request: Request) -> bool:
    return bool(
        sb3_monitor.recognises(header) or _log_reader(header, request) or is_declared(header, request)
    )


def _log_reader(header: Row, request: Request) -> ModuleType | None:
    """Logs that were joined into one table, with a column for the arm or the seed, are a tidy table."""
    labels = [*NAMES["arm"], "seed", "run", *(request.columns.get(role) or "arm" for role in ("arm", "seed"))]
    if find(labels, header):
        return None
    return next((reader for reader in LOG_TABLES if reader.recognises(header)), None)
