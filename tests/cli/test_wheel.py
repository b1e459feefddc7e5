import subprocess
import sys
import sysconfig
import tarfile
import venv
from pathlib import Path

import pytest
from commands import ROOT, TINY, folder_bits


@pytest.mark.more
def test_a_wheel_runs_outside_the_checkout(here, tmp_path, monkeypatch):
    """It borrows this environment's libraries, but not its editable install of the package."""
    monkeypatch.delenv("PYTHONPATH", raising=False)
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    venv.create(tmp_path / "env")
    python = tmp_path / "env/bin/python"
    install = ["install", "--no-deps", "--no-index", next(tmp_path.glob("*.whl"))]
    subprocess.run(
        [sys.executable, "-m", "pip", "--python", python, *install], check=True, capture_output=True
    )
    packages = next(tmp_path.glob("env/lib/*/site-packages"))
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    found = subprocess.check_output([python, "-c", "import trpo_lab; print(trpo_lab.__file__)"], text=True)
    assert Path(found.strip()).is_relative_to(packages)
    job = ["run", "-m", "variant=trpo,clip,penalty", *TINY, "seed=range(3)", "report=true", "workers=1"]
    subprocess.run([python.with_name("trpo-lab"), *job], check=True)
    assert len(folder_bits(here)) == 9
    assert len(list(here.glob("multirun/*/*/report/report.html"))) == 1


def test_the_sdist_holds_what_builds_the_wheel_and_nothing_else(tmp_path):
    build = [sys.executable, "-m", "build", "--sdist", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    with tarfile.open(next(tmp_path.glob("*.tar.gz"))) as sdist:
        held = {name.split("/", 1)[1] for name in sdist.getnames()}
    patterns = ("src/**/*.py", "src/**/py.typed", "src/**/*.sql", "src/**/templates/*", "conf/**/*.yaml")
    sources = {str(path.relative_to(ROOT)) for pattern in patterns for path in ROOT.glob(pattern)}
    # Hatchling always adds .gitignore, which tells a build from the sdist what to leave out.
    others = {"pyproject.toml", "PKG-INFO", "README.md", "CHANGELOG.md", "LICENSE", ".gitignore"}
    assert held == sources | others
