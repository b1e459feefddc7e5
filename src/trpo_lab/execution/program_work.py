"""A job that is one run of an outside program: start it, wait, and read its log."""

import os
import pkgutil
import shlex
import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil

from trpo_lab.errors import UserError
from trpo_lab.execution.dependencies import differences, edited_meanwhile
from trpo_lab.execution.messages import Job, RunReport
from trpo_lab.execution.program import SAY_WHAT_IT_READS, Program, named_file
from trpo_lab.execution.program_reads import NOTES_VARIABLE, OBSERVER, observed_reads
from trpo_lab.tracking.fingerprint import Fingerprint, Places, make_importable

_LAST_BYTES, _LAST_LINES = 100_000, 15


def run_program(job: Job, program: Program) -> tuple[RunReport, Fingerprint]:
    """Also returns what it read beyond the job's fingerprint."""
    make_importable(job.code_folders)
    places = Places()
    _check_unchanged(job, program, places)
    with tempfile.TemporaryDirectory(prefix="trpo-lab-", ignore_cleanup_errors=True) as name:
        scratch = Path(name).resolve()
        out, notes, output = scratch / "log", scratch / "notes", scratch / "output"
        out.mkdir()
        try:
            _run(program, out, notes, output)
            report: RunReport = pkgutil.resolve_name(program.reader)(out, program.parameters)
        except UserError as error:
            command = shlex.join(program.parameters["command"])
            raise UserError(f"Its command was: {command}\n{_last_words(output)}\n{error}") from None
        if not notes.exists() and "command.reads" not in program.parameters:
            raise UserError(f"Python cannot be watched under -I, -E or -S. {SAY_WHAT_IT_READS}")
        reads = observed_reads(notes, scratch, places) if notes.exists() else {}
    _check_unchanged(job, program, places)
    return report, {name: value for name, value in reads.items() if name not in job.code}


def _check_unchanged(job: Job, program: Program, places: Places) -> None:
    now = {name: places.value_of(name) for name in job.code} | program.fingerprint(places)
    if edited := differences(job.code, now):
        raise UserError(edited_meanwhile(edited))


def _run(program: Program, out: Path, notes: Path, output: Path) -> None:
    arguments, folder = program.arguments(out), Path.cwd()
    if not program.is_told_where_to_log:
        arguments, folder = list(map(_with_full_path, arguments)), out
    users_path = [str(Path(each).absolute()) for each in program.python_path.split(os.pathsep) if each]
    variables = {NOTES_VARIABLE: str(notes), "PYTHONPATH": os.pathsep.join([str(OBSERVER), *users_path])}
    with output.open("wb") as file:
        try:
            # In the worker's process group, so that it ends with the worker.
            process = subprocess.Popen(
                arguments,
                cwd=folder,
                env=os.environ | variables,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=subprocess.STDOUT,
            )
        except OSError as error:
            raise UserError(f"The program could not be started: {error.strerror}.") from None
    try:
        code = process.wait(program.timeout)
    except subprocess.TimeoutExpired:
        raise UserError(f"The program was stopped at its timeout of {program.timeout:g} s.") from None
    finally:
        _stop(process)
    if code:
        cause = signal.strsignal(-code) if code < 0 else f"exit code {code}"
        raise UserError(f"The program failed ({cause}).")


def _with_full_path(argument: str) -> str:
    if not (path := named_file(argument)):
        return argument
    return str(path) if Path(argument).is_file() else f"{argument.partition('=')[0]}={path}"


def _stop(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is None:
        parent = psutil.Process(process.pid)
        for member in [*parent.children(recursive=True), parent]:
            with suppress(psutil.NoSuchProcess):
                member.kill()
        process.wait()


def _last_words(output: Path) -> str:
    if not output.exists() or not (size := output.stat().st_size):
        return "It printed nothing."
    with output.open("rb") as file:
        file.seek(max(0, size - _LAST_BYTES))
        lines = file.read().decode(errors="replace").splitlines()[-_LAST_LINES:]
    return "\n".join(["The end of its output:", *(f"  {line}" for line in lines)])
