"""Takes this machine's paths, and what a secret could be guessed from, out of an export's text."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from trpo_lab.config.references import SECRET_PREFIX, reference
from trpo_lab.results.naming import CODE_DIGITS

FILES_VARIABLE = "TRPO_LAB_FILES"
"""Stands for the working directory. Verifying sets it."""
_ON_EVERY_MACHINE = {"bin", "sbin", "usr", "lib", "lib64", "dev", "proc", "sys", "etc"}
_USUAL = {"home", "Users", "root", "mnt", "data", "scratch"}
"""Runs can have been trained on another machine than this one."""
_REST = r"""[^\s'"`,;:\[\]{}()<>|]*"""
_BEGINS, _ENDS = r"(?<![\w.}~-])", r"(?![\w.-])"


class Disguise:
    def __init__(self, roots: Mapping[Path, str], values: Any) -> None:
        """`roots` has each folder's place under `files/`. Any text in `values` may be a path with spaces."""
        here, home = Path.cwd().resolve(), Path.home()
        self._places = {
            spelling: place
            for root, place in roots.items()
            for spelling in _spellings(root, here, home)
            if spelling != "/"
        }
        whole = {text for text in strings(values) if text.startswith("/") and " " in text}
        starts = {str(home), *(text for text in whole if os.path.lexists(text))} - {"/"}
        tops = (_USUAL | {path.name for path in Path("/").iterdir()}) - _ON_EVERY_MACHINE
        self._own = re.compile(f"{_BEGINS}{_any_of(self._places)}{_ENDS}")
        self._other = re.compile(
            rf"{_BEGINS}(?:{_any_of(starts)}|/{_any_of(tops)}(?=/)|(?:~|\.\.)(?=/)){_REST}"
        )
        self._personal = [
            each for each in {*self._places, str(home)} if Path(each).is_absolute() and each != "/"
        ]
        self.outside: dict[str, str] = {}
        """Each path that is not the export's, and the variable that stands for it."""
        self._secrets: dict[str, str] = {}
        self._fingerprints: dict[str, str] = {}

    def rename_fingerprint(self, code: str) -> None:
        """For one that a secret went into."""
        self._fingerprints.setdefault(code[:CODE_DIGITS], f"code-{len(self._fingerprints) + 1}")

    def __call__(self, value: Any, start: str = ".") -> Any:
        """`start` is written in place of the working directory."""
        if isinstance(value, dict):
            return {self(key, start): self(inner, start) for key, inner in value.items()}
        if isinstance(value, list):
            return [self(inner, start) for inner in value]
        if not isinstance(value, str):
            return value
        text = self._own.sub(lambda found: f"{start}/{self._places[found[0]]}".removesuffix("/."), value)
        return self._without_secrets(self._other.sub(self._as_variable, text))

    def settings(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """Their paths stay absolute, since a program may be started in another folder."""
        return dict(self(dict(settings), reference(FILES_VARIABLE)))

    def is_in(self, content: str) -> bool:
        """Whether a file's content holds a path that only this machine has."""
        paths = (found[0] for found in self._other.finditer(content) if found[0].startswith("/"))
        return any(re.search(_BEGINS + re.escape(each) + _ENDS, content) for each in self._personal) or any(
            len(Path(path).parts) > 2 and os.path.lexists(path) for path in paths
        )

    def _as_variable(self, found: re.Match[str]) -> str:
        """A file keeps its name, which tells a reader what to supply."""
        folder, _, name = found[0].rpartition("/")
        if not Path(name).suffix or found[0] == str(Path.home()):
            folder, name = found[0], ""
        variable = self.outside.setdefault(folder, f"TRPO_LAB_PATH_{len(self.outside) + 1}")
        return reference(variable) + (f"/{name}" if name else "")

    def _without_secrets(self, text: str) -> str:
        """A secret's variable is named by its hash, against which guesses could be tried."""
        for code, name in self._fingerprints.items():
            text = text.replace(code, name)
        return re.sub(
            rf"{SECRET_PREFIX}[0-9A-F]{{12}}",
            lambda found: self._secrets.setdefault(found[0], f"{SECRET_PREFIX}{len(self._secrets) + 1}"),
            text,
        )


def strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from strings(inner)


def _spellings(root: Path, here: Path, home: Path) -> Iterator[str]:
    yield str(root)
    if (
        root == here
        and Path(typed := os.environ.get("PWD", "")).is_absolute()
        and Path(typed).resolve() == here
    ):
        yield typed
    if root.is_relative_to(home) and root != home:
        yield f"~/{root.relative_to(home)}"
    if not root.is_relative_to(here):
        yield os.path.relpath(root, here)


def _any_of(texts: Iterable[str]) -> str:
    """Longest first. Without any, it matches nothing."""
    return f"(?:{'|'.join(map(re.escape, sorted(texts, key=len, reverse=True))) or '(?!)'})"
