import os
import shutil
import signal
import sys
from pathlib import Path

os.environ.update(MLFLOW_DISABLE_TELEMETRY="true", DO_NOT_TRACK="true", SDL_VIDEODRIVER="dummy")
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
# The compiled kernels are there, and some tests move HOME.
os.environ.setdefault("XDG_CACHE_HOME", str(Path.home() / ".cache"))
os.environ.pop("MLFLOW_TRACKING_URI", None)

import pytest
from hypothesis import settings

# A shell starts a background job with Ctrl-C ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=25)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    from trpo_lab.tracking.store import Store
    from trpo_lab.tracking.workspace import Workspace

    return Store(Workspace(tmp_path_factory.mktemp("empty")), create=True).workspace.database


@pytest.fixture
def here(tmp_path, monkeypatch, empty_database):
    """A working directory, entered, with an empty store."""
    folder = tmp_path / "work"
    folder.mkdir()
    shutil.copy(empty_database, folder)
    monkeypatch.chdir(folder)
    monkeypatch.setattr(sys, "path", list(sys.path))
    return folder


@pytest.fixture
def checkout(pytestconfig, tmp_path):
    """A copy of the product that a test may edit."""
    for name in ("src", "conf"):
        shutil.copytree(pytestconfig.rootpath / name, tmp_path / "checkout" / name)
    return tmp_path / "checkout"
