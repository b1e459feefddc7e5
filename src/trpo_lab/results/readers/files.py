"""Paths, as one tidy frame and an account of how it was read."""

from collections.abc import Collection, Sequence
from pathlib import Path

import pandas as pd

from trpo_lab.errors import UserError
from trpo_lab.results.readers import mlflow_experiment
from trpo_lab.results.readers.copies import check_copies
from trpo_lab.results.readers.folders import names_by_file
from trpo_lab.results.readers.formats import Found, is_declared, open_files, read_table
from trpo_lab.results.readers.logged_runs import group_logs, read_runs
from trpo_lab.results.readers.names import plain, unify
from trpo_lab.results.readers.part import UNNAMED_ENVIRONMENT, Part
from trpo_lab.results.readers.reading import Reading, describe
from trpo_lab.results.readers.request import Doubt, Request, UnrecognisedError
from trpo_lab.results.readers.search import find_files
from trpo_lab.wording import listed, one_line

_FIRST_COLUMNS = ["arm", "env", "seed", "step", "return"]


def read_paths(paths: Sequence[str | Path], request: Request) -> Reading:
    left_out: dict[Path, str] = {}
    try:
        parts = _parts(paths, request, left_out)
    except OSError as error:
        raise UserError(
            f"Cannot read {error.filename or listed(paths)}: {error.strerror or error}."
        ) from error
    notes = [note for part in parts for note in part.notes]
    _fill_in_labels(parts, request, notes)
    rows = pd.concat([part.rows.assign(part=number) for number, part in enumerate(parts)], ignore_index=True)
    notes += check_copies(rows, parts)
    sources = describe(rows, parts)
    names = [name for name in dict.fromkeys([*_FIRST_COLUMNS, *rows]) if name in rows and name != "part"]
    frame = rows[names].rename(columns={"return": request.metric or "return"})
    used = {file for part in parts for file in part.files}
    left_out = {file: reason for file, reason in left_out.items() if file not in used}
    return Reading(frame, sources, left_out, list(dict.fromkeys(notes)))


def _parts(paths: Sequence[str | Path], request: Request, left_out: dict[Path, str]) -> list[Part]:
    prefix = mlflow_experiment.PREFIX
    experiments = [path for path in paths if isinstance(path, str) and path.startswith(prefix)]
    is_named = find_files([Path(path) for path in paths if path not in experiments], left_out)
    named = {file for file in is_named if is_named[file]}
    found = open_files(is_named, request)
    for name in dict.fromkeys(experiments):
        found.logs += mlflow_experiment.read(name.removeprefix(prefix), request)
    logged = read_runs(group_logs(found.logs, request), request, left_out)
    found.parts += _read_tables(found, logged, named, request, left_out)
    parts = [*logged, *_without_strays(found.parts, logged, named, left_out)]

    arms = {plain(arm) for part in parts if "arm" in part.rows for arm in part.rows["arm"].unique()}
    headers = {tuple(found.tables[part.source].names) for part in parts if part.source in found.tables}
    for path, error in found.unrecognised.items():
        # A table with the arms or the header of those that were read holds runs, and they must not vanish.
        names = found.tables[path].names if path in found.tables and not logged else None
        if path in named or (
            names is not None and (tuple(names) in headers or arms & set(map(plain, names)))
        ):
            raise error
        left_out[path] = Doubt(error)
    if not parts:
        raise _most_telling(found, left_out, paths)
    return parts


def _read_tables(
    found: Found, logged: Sequence[Part], named: Collection[Path], request: Request, left_out: dict[Path, str]
) -> list[Part]:
    parts = []
    for path, sheet in found.tables.items():
        is_results = is_declared(sheet.names, request) or request.wide
        if found.logs and path not in named and not is_results:
            found.unrecognised[path] = UnrecognisedError(
                f"{path} lies among a trainer's logs, and is of no known format. Its columns are "
                f"{listed(sheet.names) or 'unnamed'}. Name the file to have it read."
            )
            continue
        try:
            parts.append(read_table(sheet, request))
        except UnrecognisedError as error:
            found.unrecognised[path] = error
        except UserError as error:
            if is_results:
                raise
            found.unrecognised[path] = error
    return parts


def _without_strays(
    tables: Sequence[Part], logged: Sequence[Part], named: Collection[Path], left_out: dict[Path, str]
) -> list[Part]:
    """A table in a run's folder, or one that repeats the arms of the logs, sums up runs that are read."""
    folders = {part.source.resolve() for part in logged}
    arms = {plain(part.rows["arm"].iloc[0]) for part in logged}
    kept = []
    for part in tables:
        own_arms = (
            {plain(arm) for arm in part.rows["arm"].unique()}
            if "arm" in part.rows
            else {plain(part.source.stem)}
        )
        is_in_a_run = not folders.isdisjoint(part.source.resolve().parents)
        if part.source not in named and (is_in_a_run or own_arms & arms):
            left_out[part.source] = Doubt(
                f"{part.source} may sum up runs whose logs are read. Name the file to have it read."
            )
        else:
            kept.append(part)
    return kept


def _most_telling(found: Found, left_out: dict[Path, str], paths: Sequence[str | Path]) -> UserError:
    """Nothing was read. A log that lacks its tag says most, then a table, then any other file."""
    reasons = [
        *(left_out[log.files[0]] for log in found.logs if log.series),
        *(str(error) for path, error in found.unrecognised.items() if path in found.tables),
        *(reason for reason in left_out.values() if isinstance(reason, Doubt)),
    ]
    return UserError(reasons[0] if reasons else f"There are no results in {listed(paths)}.")


def _fill_in_labels(parts: Sequence[Part], request: Request, notes: list[str]) -> None:
    places = names_by_file(part.source for part in parts if "arm" not in part.rows)
    env = one_line(request.env) if request.env else None
    lacked_env = False
    for part in parts:
        place = places.get(part.source)
        if place:
            part.rows = part.rows.assign(arm=place.arm.as_posix())
        if "env" not in part.rows or part.rows["env"].isna().all():
            stated = place.env if place else None
            part.rows = part.rows.assign(env=stated or env or UNNAMED_ENVIRONMENT)
            lacked_env |= not stated
    for role in ("arm", "env"):
        labels = [part.rows[role].unique() for part in parts]
        names = unify((label for each in labels for label in each), notes)
        for part, own in zip(parts, labels, strict=True):
            if any(names[label] != label for label in own):
                part.rows = part.rows.assign(**{role: part.rows[role].map(names)})
    if env and not lacked_env and not set(env.replace(", ", ",").split(",")) <= names.keys():
        raise UserError(f"--env names the environment of runs that name none. These are on {listed(names)}.")
