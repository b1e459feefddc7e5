"""Names for the things that a run can read, and a hash of what each holds now.

| Name | Is |
| --- | --- |
| `scipy` | an installed package, whole |
| `$NAME` | an environment variable |
| `./a`, `~/a`, `/a` | a file; with a final `/`, the list of a folder's files |
| `./a/**` | a folder, with all that it holds |
| `<code>/a` | the same, under a `--config-dir` or another folder on Python's path |

Names leave out where the work is kept, so a fingerprint holds when it is moved or sent to another machine.
"""

import functools
import hashlib
import json
import os
import sys
import sysconfig
from collections.abc import Iterable
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

from trpo_lab.config.paths import PACKAGE
from trpo_lab.config.references import revealed, slow_hash
from trpo_lab.tracking.secrets import with_references

type Fingerprint = dict[str, str]

ABSENT, CODE, WHOLE_FOLDER = "absent", "<code>/", "/**"
LIBRARIES = ("torch", "numpy", "gymnasium")
"""Every run depends on them."""
TOO_LARGE_TO_READ = {"torch": "torch", "numpy": "numpy", "mujoco": "mujoco-core"}
"""These go by the hashes that these wheels list."""
STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib")).resolve()
_TRAINING_CODE = (
    "compiled/**/*.py",
    "core/**/*.py",
    "envs/**/*.py",
    "config/run.py",
    "config/references.py",
    "config/schema.py",
    "config/parameters.py",
)
_NOT_CONTENT = ("__pycache__", "multirun", "mlflow.db")


class Places:
    """The folders that names are relative to, as they are when it is made."""

    def __init__(self) -> None:
        self._here = Path.cwd().resolve()
        self._path = list(dict.fromkeys(Path(folder).resolve() for folder in sys.path))
        self._code = [each for each in self._path if each != self._here and not package_of(each / "any")]

    def name_of(self, path: Path, listed: bool = False) -> str:
        """A link in the user's own folders keeps its name, so that pointing it elsewhere is a change."""
        if package := package_of(path.resolve()) or package_of(path):
            return package
        if ".." in path.parts or not any(map(path.is_relative_to, [self._here, *self._code])):
            path = path.resolve()
        ending, hidden = "/" if listed else "", with_references(str(path))
        if hidden != str(path):
            return hidden + ending
        roots = [
            (self._here, "./"),
            *((folder, CODE) for folder in self._code),
            (Path.home().resolve(), "~/"),
        ]
        for root, prefix in sorted(roots, key=lambda pair: (pair[1] == "~/", -len(pair[0].parts))):
            if (
                path.is_relative_to(root)
                and self.path_of(name := f"{prefix}{path.relative_to(root)}") == path
            ):
                return name + ending
        return f"{path}{ending}"

    def path_of(self, name: str) -> Path | None:
        if name.startswith(CODE):
            paths = (folder / name.removeprefix(CODE) for folder in self._code)
            return next((path for path in paths if path.exists()), None)
        return self._here / Path(revealed(name, "A path")).expanduser()

    def value_of(self, name: str) -> str:
        if is_variable(name):
            return slow_hash(os.environ[name[1:]]) if name[1:] in os.environ else ABSENT
        if not is_path(name):
            return self._package(name)
        with suppress(OSError):
            if path := self.path_of(name.removesuffix(WHOLE_FOLDER)):
                if name.endswith(WHOLE_FOLDER):
                    return _hash_of_files(path, _files_under(path))
                return hash_of(_listing(path)) if name.endswith("/") else file_hash(path)
        return ABSENT

    def _package(self, name: str) -> str:
        if name == "python":
            return sysconfig.get_python_version()
        if name == "trpo_lab":
            return _hash_of_files(PACKAGE, training_files())
        if name in TOO_LARGE_TO_READ:
            return _build(name)
        for folder in filter(lambda folder: package_of(folder / name), self._path):
            if files := [
                *_files_under(folder / name),
                *folder.glob(f"{name}.py"),
                *folder.glob(f"{name}.*so"),
            ]:
                return f"{_version(name)} {_hash_of_files(folder, files)}".strip()
        return _build(name)


def make_importable(folders: Iterable[str]) -> None:
    """Last on the path, so that a user's file hides no library."""
    sys.path += [folder for folder in folders if folder not in sys.path]


def is_variable(name: str) -> bool:
    return name.startswith("$") and not name.startswith("${")


def is_path(name: str) -> bool:
    return "/" in name or name.startswith("${")


def package_of(path: Path) -> str | None:
    """The installed package that holds this file, if any does."""
    for place in reversed(range(len(path.parts) - 1)):
        if path.parts[place] in ("site-packages", "dist-packages"):
            return path.parts[place + 1].partition(".")[0]
    return None


def training_files() -> list[Path]:
    return sorted(path for pattern in _TRAINING_CODE for path in PACKAGE.glob(pattern))


def hash_of(data: Any) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:20]


def file_hash(path: Path) -> str:
    state = path.stat()
    return _content_hash(path, state.st_ino, state.st_size, state.st_mtime_ns, state.st_ctime_ns)


@functools.cache
def _content_hash(path: Path, *_state: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:20]


def _hash_of_files(folder: Path, files: Iterable[Path]) -> str:
    return hash_of({str(path).removeprefix(str(folder)): file_hash(path) for path in files})


def _files_under(folder: Path) -> list[Path]:
    walked = ((above, names) for above, _, names in folder.walk() if above.name != "__pycache__")
    return [above / name for above, names in walked for name in names if (above / name).is_file()]


def _listing(folder: Path) -> list[str]:
    return sorted(path.name for path in folder.iterdir() if not path.name.startswith(_NOT_CONTENT))


@functools.cache
def _version(package: str) -> str:
    with suppress(metadata.PackageNotFoundError):
        return metadata.version(package)
    return ""


@functools.cache
def _build(package: str) -> str:
    with suppress(metadata.PackageNotFoundError):
        listed = (
            metadata.distribution(TOO_LARGE_TO_READ.get(package, package)).read_text("RECORD") or ""
        ).splitlines()
        own = sorted(
            line for line in listed if line.startswith(package) and ",sha" in line and "-info/" not in line
        )
        return f"{_version(package)} {hash_of(own)}"
    return ABSENT
