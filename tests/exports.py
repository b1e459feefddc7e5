"""Calls `export` and `verify` in this process, and alters an export as a careful forger would."""

import hashlib

from typer.testing import CliRunner

from trpo_lab.cli.commands import app
from trpo_lab.errors import SweepFailed, UserError


def call(*arguments, code=0):
    result = CliRunner().invoke(app, list(map(str, arguments)))
    output, found = result.output, result.exit_code
    if isinstance(error := result.exception, UserError):
        output, found = f"{output}{error}", 1 if isinstance(error, SweepFailed) else 2
    elif not isinstance(error, SystemExit | None):
        raise error
    assert found == code, output
    return output


def rewrite_checksums(folder):
    names = [line.split("  ", 1)[1] for line in (folder / "SHA256SUMS").read_text().splitlines()]
    lines = [f"{hashlib.sha256((folder / name).read_bytes()).hexdigest()}  {name}\n" for name in names]
    (folder / "SHA256SUMS").write_text("".join(lines))
