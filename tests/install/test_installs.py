"""Each way of installing, into a new environment whose dependencies pip resolves without constraints.txt."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest
from commands import ROOT, assert_store_holds, client, folder_bits

pytestmark = pytest.mark.install

VERSIONS = os.environ.get("PYTHONS", "3.14 3.15").split()


def call(folder, *arguments):
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(arguments, cwd=folder, env=env, capture_output=True, text=True, timeout=3600)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """The archives hold the working tree; the URL, the last commit."""
    dist = tmp_path_factory.mktemp("dist")
    call(dist, sys.executable, "-m", "build", "--outdir", dist, ROOT)
    (wheel,), (sdist,) = dist.glob("*.whl"), dist.glob("*.tar.gz")
    return {"wheel": wheel.as_uri(), "sdist": sdist.as_uri(), "git": f"git+{ROOT.as_uri()}"}


@pytest.fixture
def environment(tmp_path):
    """With CUDA's libraries it is several GB, too much for pytest to keep."""
    yield tmp_path / "env"
    shutil.rmtree(tmp_path / "env", ignore_errors=True)


@pytest.mark.parametrize("version", VERSIONS)
def test_the_main_job_runs_from_each_source(version, sources, environment, tmp_path):
    call(ROOT, call(ROOT, ROOT / "scripts/find-python", version).strip(), "-m", "venv", environment)
    for kind, source in sources.items():
        (tmp_path / kind).mkdir()
        install_and_run(source, environment, tmp_path / kind)


def install_and_run(source, environment, folder):
    python = environment / "bin/python"
    call(folder, python, "-m", "pip", "uninstall", "--yes", "trpo-lab")
    call(folder, python, "-m", "pip", "install", source)
    call(folder, python, "-m", "pip", "check")
    found = call(folder, python, "-c", "import trpo_lab; print(trpo_lab.__file__)")
    assert found.startswith(str(environment))

    program = environment / "bin/trpo-lab"
    output = call(folder, program, "run", "-m", "variant=trpo,clip,penalty")
    helps = [
        call(folder, program, *words) for words in (["--help"], ["run", "--help"], ["run", "--hydra-help"])
    ]
    assert not re.search(r"\w+Warning", "".join([output, *helps]))
    report = folder / re.search(r"Report: (.*)", output)[1]
    arms = json.loads(report.with_suffix(".json").read_text())["arms"]
    assert [(arm["runs"], arm["missing"]) for arm in arms] == [(10, 0)] * 3
    assert all(arm["iqm"]["estimate"] >= 0.95 for arm in arms)
    assert_store_holds(client(folder), folder_bits(folder))
