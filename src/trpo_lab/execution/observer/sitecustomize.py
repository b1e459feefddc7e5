"""Notes what an outside Python program reads. Python runs it at start-up, since its folder is on PYTHONPATH.

That may be any Python from 3.8 on, without this package, so this file stands alone and uses no newer syntax.
Each note is a line of JSON: a kind, a name, and for a file its state when it was opened.
"""

from __future__ import annotations

import json
import os
import sys
import threading
from importlib import import_module
from importlib.util import source_from_cache
from pathlib import Path
from types import FrameType
from typing import Any

_NOTES = os.environ.get("TRPO_LAB_NOTES", os.devnull)
_STANDARD_LIBRARY = str(Path(os.__file__).parent) + os.sep
_IMPORTER = "<frozen importlib._bootstrap"
_WRITES = os.O_WRONLY | os.O_TRUNC | os.O_CREAT
_noted: set[str] = set()
_thread = threading.local()


def _note(*facts: Any) -> None:
    line = json.dumps(facts) + "\n"
    if line not in _noted:
        _noted.add(line)
        descriptor = os.open(_NOTES, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        os.write(descriptor, line.encode())
        os.close(descriptor)


def _is_installed(file: str) -> bool:
    return "/site-packages/" in file or "/dist-packages/" in file


def _is_standard(file: str) -> bool:
    return file.startswith(("<frozen", _STANDARD_LIBRARY)) and not _is_installed(file)


def _callers() -> list[FrameType]:
    frames, frame = [], sys._getframe().f_back
    while frame:
        if frame.f_code.co_filename != __file__:
            frames.append(frame)
        frame = frame.f_back
    return frames


def _is_importing() -> bool:
    return any(frame.f_code.co_filename.startswith(_IMPORTER) for frame in _callers()[:1])


def _is_for_a_library() -> bool:
    """Its set-up as it is imported, or its search of what is installed."""
    for frame in _callers():
        file, module = frame.f_code.co_filename, frame.f_globals.get("__name__", "")
        if module.startswith(("importlib.metadata", "importlib_metadata")):
            return True
        if frame.f_code.co_name == "<module>":
            return module != "__main__" and (_is_installed(file) or _is_standard(file))
    return False


def _path(file: Any) -> Path | None:
    if not isinstance(file, (str, bytes, os.PathLike)) or "\0" in os.fsdecode(file):
        return None
    path = Path(os.fsdecode(file)).absolute()
    return None if _is_standard(str(path)) or str(path).startswith(("/proc/", "/sys/", "/dev/")) else path


def _read(path: Path) -> None:
    if os.path.isfile(path):  # noqa: PTH113 (an older Path raises on a name that is too long)
        state = path.stat()
        _note("file", str(path), [state.st_size, state.st_ctime_ns])
    elif not os.path.lexists(path):
        _note("file", str(path), None)


def _opened(file: Any, mode: Any, flags: int) -> None:
    path = _path(file)
    if path and flags & _WRITES:
        _note("wrote", str(path), None)
    elif path and _is_importing():
        if not path.name.endswith(f".{sys.implementation.cache_tag}.pyc"):
            _read(path)
        elif _is_installed(str(path)):
            _read(Path(source_from_cache(str(path))))
        else:
            # The source is then opened. Python trusts bytecode after an edit that keeps size and second.
            raise FileNotFoundError(path)
    elif path and not _is_for_a_library():
        _read(path)


def _imported(module: str, file: Any, *_: Any) -> None:
    if path := _path(file):  # only a compiled module is announced with its file
        _read(path)


def _listed(folder: Any) -> None:
    if (path := _path(folder or ".")) and not _is_importing() and not _is_for_a_library():
        _note("folder", str(path), None)


def _started(program: Any, arguments: Any, *_: Any) -> None:
    for argument in arguments if isinstance(arguments, (list, tuple)) else [arguments]:
        _loaded(argument)


def _loaded(file: Any, *_: Any) -> None:
    if (path := _path(file)) and os.path.isfile(path) and not _is_for_a_library():  # noqa: PTH113
        _read(path)


def _made(folder: Any, *_: Any) -> None:
    if (path := _path(folder)) and not os.path.lexists(path):
        _note("wrote", str(path), None)


def _renamed(source: Any, target: Any, *_: Any) -> None:
    _opened(target, None, os.O_WRONLY)


_EVENTS: dict[str, Any] = {
    "open": _opened,
    "import": _imported,
    "os.listdir": _listed,
    "os.scandir": _listed,
    "ctypes.dlopen": _loaded,
    "sqlite3.connect": _loaded,
    "subprocess.Popen": _started,
    "os.mkdir": _made,
    "os.rename": _renamed,
}


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _EVENTS and not getattr(_thread, "is_busy", False):
        _thread.is_busy = True  # writing a note opens a file too
        try:
            _EVENTS[event](*arguments)
        finally:
            _thread.is_busy = False


def _watch_variables() -> None:
    """Those that the program's own code asks for by name. Reading one raises no audit event."""
    kind: Any = type(os.environ)
    look_up = kind.__getitem__

    def watched(environ: Any, name: Any) -> Any:
        for frame in _callers():
            file, code = frame.f_code.co_filename, frame.f_code.co_name
            if not _is_standard(file):
                if not _is_installed(file):
                    _note("variable", os.fsdecode(name), None)
                break
            if code not in ("get", "getenv", "__contains__", "expandvars", "repl"):
                break
        return look_up(environ, name)

    kind.__getitem__ = watched


def _run_the_one_that_this_hides() -> None:
    sys.path[:] = [folder for folder in sys.path if folder != str(Path(__file__).parent)]
    this = sys.modules.pop(__name__)
    try:
        import_module(__name__)
    except ModuleNotFoundError:
        sys.modules[__name__] = this


if __name__ == "sitecustomize":
    _note("python", sys.executable, None)
    sys.addaudithook(_hear)
    _watch_variables()
    _run_the_one_that_this_hides()
