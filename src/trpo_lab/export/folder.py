"""An export's files: writing them, reading them back, and noticing that one has changed."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import ValidationError

from trpo_lab.errors import UserError
from trpo_lab.export.contents import FORMAT, Configuration, Export, ExportedRun, Manifest, inside
from trpo_lab.results.curves import Curve
from trpo_lab.wording import one_line

MANIFEST, SETTINGS, CHECKSUMS = "export.json", "settings.jsonl", "SHA256SUMS"
RECORDS, CURVES, TABLE, OWN_FILES = "runs.parquet", "curves.parquet", "runs.csv", "files"
_RECORD = pa.schema(
    {
        **dict.fromkeys(["run", "same_as", "settings", "seed", "origin"], pa.int64()),
        **dict.fromkeys(["status", "behaviour", "code", "digest", "policy"], pa.string()),
        **dict.fromkeys(["final", "mean"], pa.float64()),
        "metrics": pa.map_(pa.string(), pa.float64()),
    }
)
_POINT = pa.schema({"run": pa.int64(), "metric": pa.string(), "step": pa.int64(), "value": pa.float64()})
_SMALL = {"compression": "zstd", "compression_level": 15, "write_statistics": False}


def write_export(folder: Path, export: Export) -> None:
    (folder / MANIFEST).write_text(export.manifest.model_dump_json(indent=1) + "\n", "utf-8")
    lines = (each.model_dump_json() + "\n" for each in export.configurations)
    (folder / SETTINGS).write_text("".join(lines), "utf-8")
    records = pa.Table.from_pylist([run.model_dump() for run in export.runs], _RECORD)
    pq.write_table(records, folder / RECORDS, **_SMALL)
    curves = [
        pa.table([[run] * len(curve), [metric] * len(curve), curve.steps, curve.values], schema=_POINT)
        for (run, metric), curve in export.curves.items()
    ]
    pq.write_table(
        pa.concat_tables([_POINT.empty_table(), *curves]),
        folder / CURVES,
        use_dictionary=["run", "metric"],
        column_encoding={"step": "DELTA_BINARY_PACKED"},
        **_SMALL,
    )
    # Git would otherwise change the ends of lines on some systems, and with them the checksums.
    (folder / ".gitattributes").write_text("* -text\n")


def write_checksums(folder: Path) -> None:
    names = [name for name in files_under(folder) if name != ".gitattributes"]
    lines = (f"{_checksum(folder / name)}  {name}\n" for name in names)
    (folder / CHECKSUMS).write_text("".join(lines), "utf-8")


def files_under(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if not path.is_dir())


def check_is_export(folder: Path) -> None:
    if not (folder / MANIFEST).is_file():
        raise UserError(f"{folder} is not an export: it has no {MANIFEST}. `trpo-lab export` writes one.")
    with reading(folder / MANIFEST) as path:
        if (version := json.loads(path.read_bytes())["format"]) > FORMAT:
            raise UserError(f"This export has format {version}, from a later trpo-lab. Upgrade to open it.")
    for link in filter(Path.is_symlink, [folder / OWN_FILES, *(folder / OWN_FILES).rglob("*")]):
        raise _malformed(link, "it is a link, which could hide code, and an export has none")


def changed_files(folder: Path) -> dict[str, str]:
    """With what became of each. Files that were put beside the export do not count, unless they can run."""
    with reading(folder / CHECKSUMS) as path:
        lines = (line.split("  ", 1) for line in path.read_text("utf-8").splitlines())
        recorded = {inside(name): checksum for checksum, name in lines}
    own = (f"{OWN_FILES}/{name}" for name in files_under(folder / OWN_FILES) if not _is_cache(name))
    required = [MANIFEST, SETTINGS, RECORDS, CURVES, TABLE, "report.json", *own]
    changed = {name: f"is not listed in {CHECKSUMS}" for name in required if name not in recorded}
    for name, checksum in recorded.items():
        if not (folder / name).is_file():
            changed[name] = "is missing"
        elif _checksum(folder / name) != checksum:
            changed[name] = "is not as it was exported"
    return changed


def read_export(folder: Path) -> Export:
    with reading(folder / MANIFEST) as path:
        manifest = Manifest.model_validate_json(path.read_bytes())
        _check_refers("provenance", {each.provenance for each in manifest.origins}, manifest.provenances, 0)
    with reading(folder / SETTINGS) as path:
        configurations = list(map(Configuration.model_validate_json, path.read_bytes().splitlines()))
        if not all("env" in each.settings for each in configurations):
            raise KeyError("env")
    with reading(folder / RECORDS) as path:
        runs = list(map(ExportedRun.model_validate, pq.read_table(path).to_pylist(maps_as_pydicts="strict")))
        if not runs or [run.run for run in runs] != list(range(1, len(runs) + 1)):
            raise ValueError("its runs are not numbered from 1 on")
        _check_refers(f"{SETTINGS}'s line", {run.settings for run in runs}, configurations, 1)
        _check_refers("origin", {run.origin for run in runs if run.status != "missing"}, manifest.origins, 0)
    with reading(folder / CURVES) as path:
        points = pq.read_table(path).to_pandas()
        steps, values = np.asarray(points["step"]), np.asarray(points["value"])
        groups = points.groupby(["run", "metric"], sort=False).indices
        curves = {(int(run), metric): Curve.of(steps[at], values[at]) for (run, metric), at in groups.items()}
    return Export(manifest, configurations, runs, curves)


@contextmanager
def reading(path: Path) -> Iterator[Path]:
    """Whatever is wrong with the file becomes a message that names it."""
    if not path.is_file():
        raise UserError(f"{path} is missing, so this is not a whole export.")
    try:
        yield path
    except ValidationError as error:
        fault = error.errors()[0]
        raise _malformed(
            path, ": ".join(filter(None, [".".join(map(str, fault["loc"])), fault["msg"]]))
        ) from None
    except KeyError as error:
        raise _malformed(path, f"it has no {error}") from None
    except (ValueError, TypeError, RecursionError, OSError, pa.ArrowException) as error:
        raise _malformed(path, str(error)) from None


def _malformed(path: Path, fault: str) -> UserError:
    return UserError(f"{path} is malformed: {one_line(fault)[:300].rstrip('.')}.")


def _check_refers[T](kind: str, numbers: set[int | None] | set[int], items: list[T], first: int) -> None:
    if unknown := set(numbers) - set(range(first, first + len(items))):
        raise ValueError(f"it names {kind} {unknown.pop()}, and there is none")


def _is_cache(name: str) -> bool:
    """Running the code by hand leaves these. Verifying never loads them."""
    return "__pycache__" in Path(name).parts


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
