import os
import subprocess
import sys
import zipfile

import pytest

from trpo_lab.compiled import cache
from trpo_lab.errors import UserError

LOAD = "from trpo_lab.compiled.cache import archive; print(len(archive().code))"


@pytest.fixture
def compiled(tmp_path, monkeypatch):
    """The files that a stand-in for the compiler has written into an empty cache."""
    written = []

    def compile_(path):
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("object", b"machine code")
            archive.writestr("kernels.json", "[]")
        written.append(path)

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(cache, "_compile", compile_)
    return written


def test_a_damaged_archive_is_compiled_again(compiled, tmp_path):
    assert cache.archive() == cache.archive()
    (path,) = tmp_path.glob("*/*.zip")
    for damaged in (path.read_bytes().replace(b"machine", b"mACHINE"), path.read_bytes()[:40]):
        path.write_bytes(damaged)
        assert cache.archive().code == b"machine code"
    assert len(compiled) == 3


def test_an_edit_or_another_processor_gets_its_own(compiled, checkout, monkeypatch):
    monkeypatch.setattr(cache, "_HERE", folder := checkout / "src/trpo_lab/compiled")
    cache.archive()
    with (folder / "source/lanes.py").open("a") as file:
        file.write("\n")
    cache.archive()
    other = cache.target()._replace(cpu="abacus")
    monkeypatch.setattr(cache, "target", lambda: other)
    cache.archive()
    assert len(set(compiled)) == 3


def test_a_cache_that_cannot_be_written_says_what_to_set(compiled, tmp_path):
    (tmp_path / "trpo-lab").touch()
    with pytest.raises(UserError, match="Set XDG_CACHE_HOME"):
        cache.archive()


@pytest.mark.more
def test_many_workers_compile_once_and_write_nothing_into_the_install(checkout, tmp_path):
    variables = {"XDG_CACHE_HOME": str(tmp_path / "cache"), "PYTHONPATH": str(checkout / "src")}
    variables |= {"PYTHONDONTWRITEBYTECODE": "1", "NUMBA_DISABLE_JIT": "1"}
    before, pipes = set(checkout.rglob("*")), {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    workers = [
        subprocess.Popen([sys.executable, "-c", LOAD], env=os.environ | variables, text=True, **pipes)
        for _ in range(6)
    ]
    sizes, messages = zip(*(worker.communicate() for worker in workers), strict=True)
    assert len({int(size) for size in sizes}) == 1
    assert "".join(messages).count("Compiling the kernels") == 1
    assert set(checkout.rglob("*")) == before
