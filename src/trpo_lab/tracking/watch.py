"""Observes the files, packages and environment variables that a user's code reads in this process."""

import functools
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import source_from_cache
from pathlib import Path
from types import FrameType
from typing import Any
from weakref import WeakSet

from trpo_lab.config.paths import PACKAGE
from trpo_lab.tracking.fingerprint import (
    ABSENT,
    LIBRARIES,
    STANDARD_LIBRARY,
    TOO_LARGE_TO_READ,
    Fingerprint,
    Places,
    hash_of,
    is_path,
    package_of,
)
from trpo_lab.tracking.workspace import Workspace

_OURS, _LOCAL = "<ours>", "<local>"
_COVERED = {*LIBRARIES, *TOO_LARGE_TO_READ}
_IMPORTER = "<frozen importlib._bootstrap"
_READS_VARIABLES_FOR_OTHERS = ("<frozen os>", "<frozen _collections_abc>", __file__)
_NOT_FILES = ("/proc/", "/sys/")
_their_threads: WeakSet[threading.Thread] = WeakSet()
"""Those that the user's code has started. A pool's thread may have none of that code on its stack."""


class _Thread(threading.local):
    is_busy = False


class Watch:
    """It lasts as long as its process. Make it before any of the user's modules is imported."""

    def __init__(self, ignored_variables: tuple[str, ...]) -> None:
        """Variables that begin with one of these are the launcher's to set."""
        self.places = Places()
        self.reads: Fingerprint = {}
        """Each as it was when first read."""
        self.edited: set[str] = set()
        """Read again, and found changed."""
        self.written: set[str] = set()
        """What the code made itself. Reading that back is no dependence."""
        self._appended: set[str] = set()
        self._databases: set[str] = set()
        self._own_folders: set[Path] = set()
        self._outputs = Workspace().output / "outputs"
        self._ignored, self._thread = ignored_variables, _Thread()
        sys.addaudithook(self._hear)
        self._watch_variables()

    def note_named_files(self, value: Any, env_id: str | None) -> None:
        """Compiled code opens files unseen, so one whose path it is given counts as read."""
        with self._busy():
            for name in self._named_files(value):
                if not (self._outputs / hash_of([env_id, name])).exists():
                    self._note(name)

    def remember_outputs(self, value: Any, env_id: str) -> None:
        """A log may first be written after the steps that planning tries, and pass for an input there."""
        with self._busy(), suppress(OSError):
            for name in filter(self.is_output, self._named_files(value)):
                self._outputs.mkdir(exist_ok=True)
                (self._outputs / hash_of([env_id, name])).touch()

    def drop_own_databases(self) -> None:
        """SQLite opens a file alike to read and to write. One that has changed since is taken for a log."""
        for name in self._databases & self.reads.keys():
            if self.places.value_of(name) != self.reads[name]:
                del self.reads[name]
                self.written.add(name)

    def is_output(self, name: str) -> bool:
        return name in self.written and name not in self.reads

    def _named_files(self, value: Any) -> Iterator[str]:
        if isinstance(value, dict | list | tuple):
            for inner in value.values() if isinstance(value, dict) else value:
                yield from self._named_files(inner)
        elif isinstance(value, str | os.PathLike):
            path = Path(os.path.expanduser(value))  # noqa: PTH111 (Path's raises on ~x)
            if path.is_file() and not self._is_own(path):
                yield self.places.name_of(path.absolute())

    def _is_own(self, path: Path) -> bool:
        """In a temporary folder that the code has made, whatever filled it."""
        path = path.resolve()
        return not self._own_folders.isdisjoint([path, *path.parents])

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _EVENTS or self._thread.is_busy:
            return
        with self._busy():
            _EVENTS[event](self, *arguments)

    def _opened(self, file: Any, mode: str | None, flags: int) -> None:
        if not (path := _path(file)):
            return
        is_import = _caller().f_code.co_filename.startswith(_IMPORTER)
        if is_import and flags & os.O_WRONLY:
            return
        if is_import and path.name.endswith(f".{sys.implementation.cache_tag}.pyc"):
            if _owner(source_from_cache(file)) == _LOCAL:
                # Python trusts cached bytecode after an edit that keeps the file's size and second.
                raise FileNotFoundError(path)
            path = Path(source_from_cache(file))
        if flags & (os.O_WRONLY | os.O_APPEND | os.O_TRUNC | os.O_EXCL):
            if (
                flags & os.O_APPEND
                and path.is_file()
                and (name := self.places.name_of(path)) not in self.written
            ):
                self._appended.add(name)
            self._wrote(path)
        elif not path.is_dir():
            self._read(path, is_import)

    def _imported(self, module: str, file: str | None, *_: Any) -> None:
        if path := _path(file):  # only a compiled module is announced with its file
            self._read(path, is_import=True)

    def _listed(self, folder: Any) -> None:
        if (path := _path(folder or ".")) and not _caller().f_code.co_filename.startswith(_IMPORTER):
            self._read(path, listed=True)

    def _loaded(self, file: Any, *_: Any) -> None:
        if (path := _path(file)) and path.is_file():
            self._read(path)

    def _connected(self, file: Any) -> None:
        self.drop_own_databases()
        self._loaded(file)
        if path := _path(file):
            self._databases.add(name := self.places.name_of(path))
            if not path.exists():
                self.written.add(name)

    def _started(self, program: Any, arguments: Any, *_: Any) -> None:
        for argument in arguments if isinstance(arguments, list | tuple) else [arguments]:
            self._loaded(argument)

    def _made(self, folder: Any, *_: Any) -> None:
        if (path := _path(folder)) and not path.exists():
            self.written.add(self.places.name_of(path, listed=True))

    def _made_temporary(self, folder: str | bytes) -> None:
        self._own_folders.add(Path(os.fsdecode(folder)).resolve())

    def _threaded(self, function: Any, *_: Any) -> None:
        if isinstance(thread := getattr(function, "__self__", None), threading.Thread) and _is_for_the_user(
            False
        ):
            _their_threads.add(thread)

    def _renamed(self, source: Any, target: Any, *_: Any) -> None:
        if path := _path(target):
            self._wrote(path)

    def _set(self, name: bytes, *_: Any) -> None:
        self.written.add(f"${os.fsdecode(name)}")

    def _wrote(self, path: Path) -> None:
        if is_path(name := self.places.name_of(path)) and _is_for_the_user(False):
            self.written.add(name)
            if self.reads.get(name) == ABSENT:
                del self.reads[name]  # a cache that it found empty

    def _read(self, path: Path, is_import: bool = False, listed: bool = False) -> None:
        if _owner(str(path)) != _OURS and not self._is_own(path) and _is_for_the_user(is_import):
            if (name := self.places.name_of(path, listed)) in self._appended:
                self.written.discard(name)  # it holds more than this process put there
            self._note(name)

    def _note(self, name: str) -> None:
        is_known = name in self.reads and not is_path(name)
        if name not in self.written and not is_known:
            value = self.places.value_of(name)
            if self.reads.setdefault(name, value) != value:
                self.edited.add(name)

    def _watch_variables(self) -> None:
        """Reading one raises no audit event."""
        kind: Any = type(os.environ)
        look_up = kind.__getitem__

        def watched(environ: Any, name: str | bytes) -> Any:
            if not self._thread.is_busy and not (text := os.fsdecode(name)).startswith(self._ignored):
                with self._busy():
                    if _reads_a_variable_itself() and _is_for_the_user(False):
                        self._note(f"${text}")
            return look_up(environ, name)

        kind.__getitem__ = watched

    @contextmanager
    def _busy(self) -> Iterator[None]:
        """Hashing a file opens it too."""
        self._thread.is_busy = True
        try:
            yield
        finally:
            self._thread.is_busy = False


_EVENTS: dict[str, Any] = {
    "open": Watch._opened,
    "import": Watch._imported,
    "os.listdir": Watch._listed,
    "os.scandir": Watch._listed,
    "ctypes.dlopen": Watch._loaded,
    "sqlite3.connect": Watch._connected,
    "subprocess.Popen": Watch._started,
    "os.mkdir": Watch._made,
    "tempfile.mkdtemp": Watch._made_temporary,
    "os.rename": Watch._renamed,
    "os.putenv": Watch._set,
    "_thread.start_joinable_thread": Watch._threaded,
}


def _path(file: Any) -> Path | None:
    if not isinstance(file, str | bytes | os.PathLike) or "\0" in (text := os.fsdecode(file)):
        return None
    path = Path(text).absolute()
    is_special = text.startswith(_NOT_FILES) or (path.exists() and not path.is_file() and not path.is_dir())
    return None if is_special else path


@functools.cache
def _owner(file: str) -> str:
    """An installed package's name, `_OURS` for what every fingerprint covers, or else `_LOCAL`."""
    path = Path(file).resolve()
    if file.startswith("<frozen") or path.is_relative_to(PACKAGE):
        return _OURS
    if package := package_of(path) or package_of(Path(file)):
        return _OURS if package in LIBRARIES else package
    return _OURS if path.is_relative_to(STANDARD_LIBRARY) or file.startswith("<") else _LOCAL


def _stack() -> Iterator[FrameType]:
    """From the code that is being watched, out to the executor that called it."""
    frame: FrameType | None = sys._getframe()
    while frame and not frame.f_globals.get("__name__", "").startswith("trpo_lab.execution."):
        if frame.f_code.co_filename != __file__:
            yield frame
        frame = frame.f_back


def _caller() -> FrameType:
    return next(_stack(), sys._getframe())


def _reads_a_variable_itself() -> bool:
    """A library that looks up its own options, such as TMPDIR, is no reader of a setting."""
    for frame in _stack():
        code = frame.f_code
        if code.co_filename not in _READS_VARIABLES_FOR_OTHERS and "expandvars" not in code.co_qualname:
            return _owner(code.co_filename) != _OURS
    return False


def _is_for_the_user(is_import: bool) -> bool:
    """False for what this package reads, what is opened to be deleted, and a library's set-up on import."""
    owners: list[str] = []
    importing = None
    for frame in _stack():
        file, module = frame.f_code.co_filename, frame.f_globals.get("__name__", "")
        owner, is_module = _owner(file), frame.f_code.co_name == "<module>" and module != "__main__"
        is_covered = owner == _OURS or owner in _COVERED
        if is_import and module.startswith("gymnasium.envs."):
            continue  # to its engine
        if not owners and (module.startswith("importlib.metadata") or (is_covered and is_module)):
            return False
        if module == "shutil" and "rmtree" in frame.f_code.co_name:
            return False
        if is_import and not owners and module.partition(".")[0] in ("torch", "threadpoolctl"):
            return False
        if not is_covered:
            owners.append(owner)
            importing = importing or (owner if is_module else None)
    if _their_threads and threading.current_thread() in _their_threads:
        owners.append(_LOCAL)
    return is_import or (bool(owners) and importing in (None, _LOCAL, owners[-1]))
