"""A run's identity: a hash of what it reads, its seed, and the code that trains it."""

import ast
import functools
import hashlib
import json
import shutil
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib import metadata, util
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Any

from trpo_lab.errors import UserError
from trpo_lab.spec.paths import PACKAGE
from trpo_lab.spec.run import Part, Settings

_TRAINING_CODE = ("core/**/*.py", "envs/**/*.py", "spec/run.py")
_NUMERIC_LIBRARIES = ("torch", "numpy", "gymnasium")


@dataclass(frozen=True)
class Sources:
    """What trains a run besides this package and its numeric libraries."""

    modules: tuple[str, ...] = ()
    data_files: tuple[str, ...] = ()

    @classmethod
    def of(cls, settings: Settings, parts: dict[str, Part], env_modules: Iterable[str]) -> Sources:
        modules = {*env_modules, *(part.target.partition(":")[0] for part in parts.values())}
        named = set(_texts([value for key, value in settings.items() if "." in key]))
        return cls(
            tuple(sorted(name for name in modules if name.partition(".")[0] != "trpo_lab")),
            tuple(sorted(value for value in named if len(value) < 256 and Path(value).is_file())),
        )

    def files(self) -> dict[str, Path]:
        """The user's own files, by the name that they have in a fingerprint."""
        return _follow(self.modules)[0] | {name: Path(name) for name in self.data_files}

    def copy_to(self, folder: Path) -> None:
        """Lay out the files that are not installed, so that a process in `folder` finds them."""
        places = {Path(name): Path(name) for name in self.data_files}
        for name, path in _follow(self.modules)[0].items():
            if not _is_installed(path):
                packages = name.split(".") if path.stem == "__init__" else name.split(".")[:-1]
                places[Path(*packages, path.name)] = path
        for place, path in places.items():
            if (target := (folder / place).resolve()).is_relative_to(folder.resolve()):
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, target)

    def edited_data(self, code: dict[str, str]) -> list[str]:
        """The data files that are no longer as the fingerprint `code` has them."""
        return [name for name in self.data_files if _hash(Path(name).read_bytes()) != code[name]]

    def fingerprint(self) -> dict[str, str]:
        """A hash or a version for each piece, so that a difference can be named."""
        versions = {name: _version(name) for name in sorted({*_NUMERIC_LIBRARIES, *_follow(self.modules)[1]})}
        own = {name: _hash(path.read_bytes()) for name, path in sorted(self.files().items())}
        training = [
            [path.relative_to(PACKAGE).as_posix(), _hash(path.read_bytes())] for path in training_files()
        ]
        return {"trpo_lab": hash_of(training), **versions, **own}


def make_importable(folders: Iterable[str]) -> None:
    """Last on the path, so that a user's file hides no library."""
    sys.path += [folder for folder in folders if folder not in sys.path]


def training_files() -> list[Path]:
    return sorted(path for pattern in _TRAINING_CODE for path in PACKAGE.glob(pattern))


def configuration_hash(settings: Settings, parts: dict[str, Part], code: dict[str, str]) -> str:
    """Shared by the runs that differ only in their seed."""
    return hash_of([settings, {role: part.signature for role, part in parts.items()}, code])


def identity(configuration: str, seed: int) -> str:
    return hash_of([configuration, seed])


def hash_of(data: Any) -> str:
    return _hash(json.dumps(data, sort_keys=True).encode())


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:20]


def _follow(roots: Iterable[str]) -> tuple[dict[str, Path], set[str]]:
    """The source files that `roots` import, directly or not, and the installed packages where that ends."""
    files, installed, pending, roots = {}, set(), list(roots), set(roots)
    while pending:
        name = pending.pop()
        top = name.partition(".")[0]
        if name in files or top == "trpo_lab" or (top in sys.stdlib_module_names and name not in roots):
            continue
        spec = _find(name)
        if spec is None and name in roots:
            raise UserError(f"The module '{name}' cannot be found. Put it in a folder given by --config-dir.")
        if spec is None or not spec.has_location or spec.origin is None:
            continue
        path = Path(spec.origin).resolve()
        if _is_installed(path):
            installed.add(top)
            if name in roots:
                files[name] = path
            continue
        files[name] = path
        pending += [name.rpartition(".")[0] or name, *_imports(path, spec.parent or "")]
    return files, installed


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts(inner)


def _is_installed(path: Path) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(path.parts)


def _find(name: str) -> ModuleSpec | None:
    """Without importing the module or its parents, which may import torch."""
    parent, _, _ = name.rpartition(".")
    if not parent:
        return util.find_spec(name) if name != "__main__" else None
    above = _find(parent)
    locations = above and above.submodule_search_locations
    return PathFinder.find_spec(name, list(locations)) if locations else None


def _imports(path: Path, package: str) -> Iterator[str]:
    if path.suffix != ".py":
        return
    try:
        tree = ast.parse(path.read_bytes(), path)
    except SyntaxError as error:
        raise UserError(f"{path}, line {error.lineno}: {error.msg}") from None
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            module = util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (module, *(f"{module}.{alias.name}" for alias in node.names))


@functools.cache
def _version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return " ".join(metadata.version(name) for name in metadata.packages_distributions().get(package, ()))
