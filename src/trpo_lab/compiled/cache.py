"""Kernels are compiled once for each kind of processor, into the user's cache.

Numba's own cache misses an edit to a routine in another file, and would have every worker import Numba.
"""

import hashlib
import json
import os
import subprocess
import sys
import zipfile
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock
from platformdirs import user_cache_path

from trpo_lab.compiled.target import target
from trpo_lab.errors import UserError

_HERE = Path(__file__).parent
_COMPILED_FROM = ("source/*.py", "build.py", "formulas.py", "layout.py", "target.py")


class Archive(NamedTuple):
    code: bytes
    kernels: list[tuple[str, str, list[str | None]]]
    """Each one's name, its symbol, and each argument's dtype; None for an integer."""


def archive() -> Archive:
    key = _key()
    path = user_cache_path("trpo-lab") / f"kernels-{key}.zip"
    try:
        while not (found := _read(path)):
            with FileLock(path.with_suffix(".lock")):
                if not _read(path):
                    _compile(built := path.with_suffix(".new"))
                    if _key() != key:
                        raise UserError(
                            "The kernels' source changed while it was compiled. Repeat the command."
                        )
                    built.replace(path)
    except OSError as error:
        raise UserError(
            f"The compiled kernels cannot be kept in {path.parent}: {error.strerror}. "
            "Set XDG_CACHE_HOME to a folder that you can write to."
        ) from error
    return found


def _key() -> str:
    sources = [path.read_text("utf-8") for each in _COMPILED_FROM for path in sorted(_HERE.glob(each))]
    versions = [metadata.version(name) for name in ("numba", "llvmlite")]
    return hashlib.sha256(json.dumps([sources, versions, target()]).encode()).hexdigest()[:20]


def _read(path: Path) -> Archive | None:
    """None if it is missing, or if its checksums show damage."""
    with suppress(FileNotFoundError, KeyError, zipfile.BadZipFile), zipfile.ZipFile(path) as opened:
        return Archive(opened.read("object"), json.loads(opened.read("kernels.json")))
    return None


def _compile(path: Path) -> None:
    """In a process of its own, which no setting of the user's for Numba reaches."""
    print("Compiling the kernels for this processor. It takes about 20 s, once.", file=sys.stderr, flush=True)
    variables = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    variables |= {"NUMBA_CPU_NAME": target().cpu, "NUMBA_CPU_FEATURES": target().features}
    variables["NUMBA_OPT"] = "0"  # `build` optimises the whole, once
    command = [sys.executable, "-P", "-m", "trpo_lab.compiled.build", str(path)]
    done = subprocess.run(
        command,
        env=variables | {"PYTHONPATH": str(_HERE.parents[1])},
        cwd=_HERE,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise UserError(f"The kernels could not be compiled into {path.parent}.\n{done.stderr.strip()}")
