"""Trains an export's runs again, and sets what they give against what it holds."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from dataclasses import replace
from pathlib import Path

from pydantic import ValidationError

from trpo_lab.config.run import RunSpec
from trpo_lab.errors import UserError
from trpo_lab.execution.program import Program
from trpo_lab.execution.reproduce import Retrained, first_difference, retrain, spec_or_program, why_different
from trpo_lab.export.contents import Export, ExportedRun, OwnFiles
from trpo_lab.export.disguise import FILES_VARIABLE
from trpo_lab.export.folder import SETTINGS
from trpo_lab.export.outcome import Outcome, portable
from trpo_lab.results.tracked import record_outcome
from trpo_lab.tracking.fingerprint import make_importable
from trpo_lab.tracking.run_folder import is_repeatable, repeatable_points
from trpo_lab.wording import listed

_PROMISES = {
    "any processor": "With the same code, this run gives the same bits on any processor.",
    "same hardware": "This run gives the same bits only on the same kind of machine.",
    "untried": "Nothing promises that this run gives the same bits twice.",
}


def spec_of(export: Export, run: ExportedRun) -> RunSpec | Program:
    shared = export.configuration(run).model_dump()
    try:
        spec = spec_or_program({"plan": {"settings": shared["settings"], "seed": run.seed}, **shared})
        if isinstance(spec, Program) and not all(
            isinstance(each, str) for each in spec.parameters["command"]
        ):
            raise KeyError("command")
    except (ValidationError, KeyError, TypeError) as error:
        fault = ".".join(map(str, error.errors()[0]["loc"])) if isinstance(error, ValidationError) else error
        raise UserError(f"Line {run.settings} of {SETTINGS} is no run's settings: see {fault}.") from None
    return spec


@contextmanager
def working_directory(files: Path | None, own: OwnFiles) -> Iterator[list[str]]:
    """A copy of `files`, so that no run writes into the export; without them, an empty folder."""
    with tempfile.TemporaryDirectory(prefix="trpo-lab-", ignore_cleanup_errors=True) as name, _restoring():
        here, own = Path(name).resolve() / "files", own if files else OwnFiles()
        if files and files.is_dir():
            shutil.copytree(files, here, ignore=shutil.ignore_patterns("__pycache__"))
        here.mkdir(exist_ok=True)
        for placeholder in (each for each in own.placeholders if not (here / each).exists()):
            (here / placeholder).parent.mkdir(parents=True, exist_ok=True)
            (Path.mkdir if placeholder.endswith("/") else Path.touch)(here / placeholder)
        os.environ[FILES_VARIABLE] = str(here)
        theirs = [
            str(Path(each).absolute()) for each in os.environ.get("PYTHONPATH", "").split(os.pathsep) if each
        ]
        os.environ["PYTHONPATH"] = os.pathsep.join([*(str(here / each) for each in own.python_path), *theirs])
        folders = [str(here / each) for each in own.code_folders]
        make_importable(folders)
        with chdir(here):
            yield folders


@contextmanager
def _restoring() -> Iterator[None]:
    variables, path = dict(os.environ), list(sys.path)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(variables)
        sys.path[:] = path


def repeat(export: Export, run: ExportedRun, code_folders: list[str]) -> list[str]:
    """What differs, and then why it might. Empty if nothing does."""
    again, origin = retrain(spec_of(export, run), code_folders), export.origin(run)
    if not (differences := list(_differences(export, run, again))):
        return []
    provenance = export.provenance(run)
    causes = why_different(
        provenance, origin.code, origin.hardware, origin.promise, replace(again, code=portable(again.code))
    )
    promise = [_PROMISES[origin.promise]] if origin.promise in _PROMISES else []
    return [*differences, *causes, *promise, *what_is_lacking(export, run)]


def what_is_lacking(export: Export, run: ExportedRun) -> Iterator[str]:
    origin, left_out = export.origin(run), export.manifest.own_files.left_out
    if origin.variables:
        yield f"It read {listed(origin.variables)} from the environment, and no value of those is exported."
    if origin.reads_files:
        yield from (f"The export lacks {name}: {reason}." for name, reason in left_out.items())


def _differences(export: Export, run: ExportedRun, again: Retrained) -> Iterator[str]:
    points, before = repeatable_points(again.records), export.as_run(run)
    outcome = Outcome.of(points, again.policy)
    now = replace(before, status="missing", final=None, mean=None, curve=outcome.curve)
    record_outcome(now, str(again.status), outcome.metrics.get("eval/return"))
    facts = {
        "status": (before.status, now.status),
        "final score": (before.measured("final"), now.measured("final")),
        "mean score": (before.measured("mean"), now.measured("mean")),
        "digest": (run.digest, outcome.digest),
        "policy's hash": (run.policy, outcome.policy),
    }
    yield from (f"Its {name} was {was} and is now {got}." for name, (was, got) in facts.items() if was != got)
    curves = export.curves_of(run)
    kept = {
        (int(step), metric): float(value)
        for metric, curve in curves.items()
        for step, value in zip(curve.steps, curve.values, strict=True)
    }
    if found := first_difference(kept, {at: value for at, value in points.items() if at[1] in curves}):
        yield found
    elif names := [
        n for n, last in run.metrics.items() if is_repeatable(n) and outcome.metrics.get(n) != last
    ]:
        yield f"Its last {names[0]} was {run.metrics[names[0]]} and is now {outcome.metrics.get(names[0])}."
