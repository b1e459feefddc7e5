"""Which of the user's files go into an export, and why any other does not."""

import re
import shutil
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from trpo_lab.config.references import SECRET_PREFIX, names_a_secret, stored
from trpo_lab.errors import UserError
from trpo_lab.export.contents import OwnFiles
from trpo_lab.export.disguise import Disguise
from trpo_lab.tracking.fingerprint import ABSENT, CODE, WHOLE_FOLDER, Places, package_of
from trpo_lab.tracking.secrets import redact
from trpo_lab.wording import CONTROL_CHARACTERS

LARGEST_FILE = 2**20
_KEY_SUFFIXES = (".pem", ".key", ".p12", ".pfx", ".env")
_QUOTED = re.compile(r"""(\w+)["']?\]?\s*(?::\s*str\s*=|[:=])\s*["']([^"'\s]{6,})["']""")
_BARE = re.compile(r"""(\w+)["']?[ \t]*[:=][ \t]*["']?([^"'\s]{6,})""")

type Reads = set[tuple[str, str]]
"""A fingerprint's paths, each with the hash that a run saw."""


def roots_of(code_folders: Sequence[str], reads: Reads) -> dict[Path, str]:
    """The folders whose files may go in, and the place of each under `files/`."""
    here = Path.cwd().resolve()
    folders = [here, *map(Path, code_folders)]
    for name in sorted(name.removeprefix(CODE) for name, _ in reads if name.startswith(CODE)):
        candidates = (*folders[1:], *(Path(each).resolve() for each in sys.path))
        name = name.removesuffix(WHOLE_FOLDER)
        folders += [each for each in candidates if each != here and (each / name).exists()][:1]
    roots: dict[Path, str] = {}
    for folder in dict.fromkeys(folders):
        is_within = folder.is_relative_to(here)
        roots[folder] = folder.relative_to(here).as_posix() if is_within else f"elsewhere-{len(roots)}"
    return roots


class Gathering:
    def __init__(self, roots: Mapping[Path, str], disguise: Disguise) -> None:
        self._roots, self._disguise = roots, disguise
        self.files: dict[str, Path] = {}
        """By their place under `files/`."""
        self._left_out: dict[str, str] = {}
        self._placeholders: set[str] = set()

    def add_read(self, reads: Reads) -> None:
        places = Places()
        for name, recorded in sorted(read for read in reads if read[1] != ABSENT):
            plain = name.removesuffix(WHOLE_FOLDER)
            path = None if name.startswith("${") else places.path_of(plain)
            if not plain.startswith(("./", CODE)) or (path and not self._place(path)):
                self._left_out[self._disguise(plain)] = "it lies outside the working directory and your code"
            elif path is None or not path.exists():
                self._left_out[plain.removeprefix("./").removeprefix(CODE)] = "it is gone"
            elif name.endswith("/"):
                self._add_listing(path)
            elif places.value_of(name) != recorded:
                self._left_out[str(self._place(path))] = "it has changed since the runs read it"
            else:
                self._add(path)

    def add_configs(self, choices: Iterable[tuple[str, Any]]) -> None:
        """The YAML files of the study, and of whatever else was chosen by name."""
        for name in sorted(
            {f"{group}/{choice}.yaml" for group, choice in choices if isinstance(choice, str)}
        ):
            for root in self._roots:
                with suppress(OSError, ValueError):  # any text can be a setting
                    if ".." not in Path(name).parts and (root / name).is_file():
                        self._add(root / name)

    def include(self, path: Path) -> None:
        """Whatever it holds."""
        path = path.parent.resolve() / path.name if path.is_file() else path.resolve()
        if not self._place(path):
            raise UserError(f"{path} lies outside the working directory. Name its folder with --config-dir.")
        for file in _files(path):
            self.files[str(self._place(file))] = file
        self._left_out.pop(str(self._place(path)), None)

    def summary(self, code_folders: Sequence[str]) -> OwnFiles:
        left_out = {name: why for name, why in self._left_out.items() if name not in self.files}
        others = {str(root): place for root, place in self._roots.items() if place != "."}
        return OwnFiles(
            code_folders=[*others.values(), "."],
            python_path=[place for root, place in others.items() if root not in code_folders],
            placeholders=sorted(self._placeholders - self.files.keys() - left_out.keys()),
            left_out=left_out,
        )

    def copy_into(self, folder: Path) -> None:
        for place, path in self.files.items():
            (folder / place).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, folder / place)

    def _add(self, path: Path) -> None:
        if package_of(path):
            self._left_out[str(self._place(path))] = "it is an installed package"
            return
        for file in _files(path):
            place = str(self._place(file))
            if reason := self._why_not(file, place):
                self._left_out[place] = reason
            else:
                self.files[place] = file

    def _add_listing(self, folder: Path) -> None:
        """A run may choose among a folder's files by their names."""
        entries = [folder, *(each for each in folder.iterdir() if each.name != "__pycache__")]
        self._placeholders |= {f"{self._place(each)}{'/' * each.is_dir()}" for each in entries}

    def _place(self, path: Path) -> str | None:
        for root in sorted(self._roots, key=lambda root: -len(root.parts)):
            if path.is_relative_to(root):
                return (self._roots[root] / path.relative_to(root)).as_posix()
        return None

    def _why_not(self, path: Path, place: str) -> str | None:
        if any(part.startswith(".") for part in Path(place).parts):
            return "it is hidden"
        if CONTROL_CHARACTERS.search(place):
            return "its name cannot be listed"
        is_data = path.suffix != ".py"
        if path.suffix in _KEY_SUFFIXES or (is_data and (path.stem == "key" or names_a_secret(path.stem))):
            return "it is named like a secret"
        if path.stat().st_size > LARGEST_FILE:
            return "it is over 1 MB"
        content = path.read_bytes().decode(errors="replace")
        if _holds_a_secret(content, path.suffix):
            return "it seems to hold a secret"
        return "it holds a path of the machine" if self._disguise.is_in(content) else None


def _files(path: Path) -> list[Path]:
    found = sorted(path.rglob("*")) if path.is_dir() else [path]
    return [each for each in found if each.is_file() and "__pycache__" not in each.parts]


def _holds_a_secret(content: str, suffix: str) -> bool:
    """By the rules that keep secrets out of a run's settings."""
    if "PRIVATE KEY-----" in content or redact(content) != content:
        return True
    assigned = (_QUOTED if suffix == ".py" else _BARE).findall(content)
    settings: list[Any] = [{name: value} for name, value in assigned]
    if suffix in (".yaml", ".yml"):
        with suppress(yaml.YAMLError):
            settings = [yaml.safe_load(content)]
    return repr(stored(settings)).count(SECRET_PREFIX) > repr(settings).count(SECRET_PREFIX)
