import sys
from types import SimpleNamespace

import pytest
import torch
from commands import TINY, command, folder_bits

from trpo_lab.cli.run import run
from trpo_lab.errors import UserError
from trpo_lab.execution import executors

has_gpu = torch.cuda.is_available()
needs_ray = pytest.mark.skipif(sys.version_info >= (3, 15), reason="Ray has no build for this Python")


@pytest.mark.parametrize("name", ["ray", "slurm"])
def test_a_missing_extra_gives_its_install_command(here, monkeypatch, name):
    monkeypatch.setattr(executors, "find_spec", lambda module: None)
    with pytest.raises(UserError, match=rf'pip install "\.\[{name}\]"'):
        run([f"executor={name}"])


@needs_ray
@pytest.mark.parametrize("address", ["", "local"])
def test_ray_is_never_started(here, monkeypatch, address):
    monkeypatch.setenv("RAY_ADDRESS", address)
    with pytest.raises(UserError, match="ray start --head"):
        run(["executor=ray", "dry_run=true"])


@needs_ray
@pytest.mark.parametrize("address", ["ray://127.0.0.1:10001", "http://127.0.0.1:8265"])
def test_ray_addresses_that_cannot_stream_are_refused(here, monkeypatch, address):
    monkeypatch.setenv("RAY_ADDRESS", address)
    with pytest.raises(UserError, match="Ray Client or the Jobs API"):
        run(["executor=ray", "dry_run=true"])


def test_ray_names_the_python_that_it_needs(here, monkeypatch):
    monkeypatch.setattr(executors, "find_spec", lambda module: None)
    monkeypatch.setattr(executors, "sys", SimpleNamespace(version_info=(3, 15, 0)))
    with pytest.raises(UserError, match=r"needs Python 3\.14"):
        run(["executor=ray"])


def test_a_gpu_needs_a_tensor_environment(here):
    with pytest.raises(UserError, match="Hopper-v5 is not one"):
        run(["device=cuda", "env=Hopper-v5"])


@pytest.mark.skipif(has_gpu, reason="needs a machine with no GPU")
@pytest.mark.more
def test_a_missing_gpu_is_named(here):
    assert "needs a GPU" in command(here, "run", *TINY, "device=cuda", "seed=0", code=1)


@pytest.mark.skipif(not has_gpu, reason="needs a GPU")
def test_on_a_gpu_the_same_command_gives_the_same_bits(tmp_path):
    for name in "ab":
        command(tmp_path / name, "run", "-m", *TINY, "device=cuda", "variant=trpo,ppo", "seed=range(3)")
    assert len(folder_bits(tmp_path / "a")) == 6
    assert folder_bits(tmp_path / "a") == folder_bits(tmp_path / "b")
