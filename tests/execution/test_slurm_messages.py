"""What the Slurm executor makes of faults that a real cluster cannot be made to show on demand."""

import os
import pickle
from types import SimpleNamespace

import pytest

from trpo_lab.errors import UserError
from trpo_lab.execution import on_slurm
from trpo_lab.execution.messages import Job, Progressed
from trpo_lab.tracking.workspace import Workspace


def test_a_network_disk_cannot_reorder_a_slurm_tasks_messages(tmp_path, monkeypatch):
    array = SimpleNamespace(update_parameters=lambda **_: None, submit_array=lambda tasks: tasks)
    monkeypatch.setattr(on_slurm.submitit, "SlurmExecutor", lambda *_, **__: array)
    monkeypatch.setattr(on_slurm.SlurmExecutor, "_vanished", lambda _: [])
    workspace = Workspace(tmp_path)
    workspace.output.mkdir()
    executor = on_slurm.SlurmExecutor(1, workspace, {"mem": "1G"})
    executor.submit([Job(7, {}, {}, {}, [], 0)])
    (spool,) = workspace.output.glob("slurm/messages-*")

    def show(attempt, number):
        name = f"7-{attempt:04d}-{number:09d}.message"
        (spool / name).write_bytes(pickle.dumps(Progressed(7, {}, {"at": (attempt, number)})))
        return [message.hardware["at"] for message in executor.poll(0)]

    assert show(0, 1) == []
    assert show(0, 0) == [(0, 0), (0, 1)]
    assert show(1, 0) == [(1, 0)]
    assert show(0, 2) == []
    assert show(1, 1) == [(1, 1)]


@pytest.fixture
def submit(tmp_path, monkeypatch):
    """Through the real submitit, to commands that stand in for Slurm's. `queue` is what squeue prints."""
    scripts = {"srun": "", "sbatch": f'cp "$1" {tmp_path}/script; echo Submitted batch job 5'}
    for name, script in (scripts | {"squeue": f"cat {tmp_path}/queue"}).items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setattr(on_slurm, "_QUEUE_SECONDS", 0)

    def submitted(parameters, on_gpu=False):
        executor = on_slurm.SlurmExecutor(1, Workspace(tmp_path), {"mem": "4G"} | parameters, on_gpu)
        executor.submit([Job(7, {}, {}, {}, [], 0)])
        return executor

    return submitted


@pytest.mark.parametrize(
    ("parameters", "options", "gigabytes"),
    [
        ({}, "cpus-per-task=1 gres=gpu:1 mem=4G", 4),
        ({"mem_per_cpu": "2G"}, "cpus-per-task=1 gres=gpu:1 mem-per-cpu=2G", 2),
        ({"mem_per_gpu": "8G"}, "cpus-per-task=1 gres=gpu:1 mem-per-gpu=8G", 8),
        ({"additional_parameters": {"mem-per-gpu": "8G"}}, "cpus-per-task=1 gres=gpu:1 mem-per-gpu=8G", 8),
        ({"gpus_per_task": 1, "cpus_per_gpu": 2}, "cpus-per-gpu=2 gpus-per-task=1 mem=4G", 4),
        ({"mem": 0}, "cpus-per-task=1 gres=gpu:1 mem=0", 4),
        ({"mem": None}, "cpus-per-task=1 gres=gpu:1", 4),
    ],
)
def test_our_defaults_give_way_to_options_that_slurm_refuses_beside_them(
    submit, tmp_path, parameters, options, gigabytes
):
    assert submit(parameters, on_gpu=True).worker_bytes == gigabytes * 2**30
    asked = [line.removeprefix("#SBATCH --") for line in (tmp_path / "script").read_text().splitlines()]
    assert [line for line in asked if line.startswith(("mem", "cpus", "gres", "gpus"))] == options.split()


def test_two_ways_of_asking_for_memory_are_refused():
    with pytest.raises(UserError, match="both are set"):
        on_slurm.check_slurm({"time": 240, "mem_per_cpu": "1G", "mem_per_gpu": "1G"})


@pytest.mark.parametrize(
    ("queue", "resumed_and_halved"),
    [
        ("5 PENDING N/A", []),
        ("5 RUNNING 2027-01-01T00:00:00", []),
        ("5 PREEMPTED 2027-01-01T00:00:00", [(True, False)]),
        ("5 FAILED 2027-01-01T00:00:00", [(True, False)]),
        ("5 NODE_FAIL N/A", [(True, False)]),
        ("5 OUT_OF_MEMORY N/A", [(False, True)]),
        ("5 CANCELLED N/A", [(False, False)]),
        ("5 FAILED N/A", [(False, False)]),
        ("55 RUNNING N/A", [(False, False)]),
    ],
)
def test_what_follows_each_end_of_a_task(submit, tmp_path, queue, resumed_and_halved):
    executor = submit({})
    (tmp_path / "queue").write_text(queue)
    assert executor.poll(0) == []
    assert [(end.may_resume, end.may_be_one_run) for end in executor.poll(0)] == resumed_and_halved
