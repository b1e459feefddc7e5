"""What the Ray and Slurm executors make of faults that a real cluster cannot be made to show on demand."""

import pickle
from types import SimpleNamespace

import pytest
import ray
from ray import exceptions

from trpo_lab.errors import UserError
from trpo_lab.sweep import on_slurm
from trpo_lab.sweep.messages import Job, Progressed
from trpo_lab.sweep.on_ray import RayExecutor
from trpo_lab.tracking.identity import Sources
from trpo_lab.tracking.workspace import Workspace


def raising(error):
    def call(*_, **__):
        raise error

    return call


@pytest.fixture
def mock_ray(monkeypatch):
    """Nothing here starts or joins a cluster."""
    monkeypatch.setenv("RAY_ADDRESS", "127.0.0.1:1")
    monkeypatch.setattr(ray, "init", lambda *_, **__: None)
    monkeypatch.setattr(ray, "cancel", lambda *_, **__: None)
    monkeypatch.setattr(ray, "cluster_resources", dict)
    monkeypatch.setattr(ray, "wait", lambda streams, **_: (streams, []))
    task = SimpleNamespace(remote=lambda job: iter([None]))
    monkeypatch.setattr(ray, "remote", lambda **_: lambda function: task)


@pytest.mark.parametrize(
    ("error", "resumed", "halved"),
    [
        (exceptions.LocalRayletDiedError(), True, False),
        (exceptions.WorkerCrashedError(), True, False),
        (exceptions.OutOfMemoryError("evicted"), False, True),
        (exceptions.RuntimeEnvSetupError("no room"), False, False),
    ],
)
def test_rays_errors(mock_ray, monkeypatch, error, resumed, halved):
    monkeypatch.setattr(ray, "get", raising(error))
    executor = RayExecutor(1, [], on_gpu=False)
    executor.submit([Job(7, {}, {}, Sources(), {}, [], 0)])
    (ended,) = executor.poll(0)
    assert (ended.job, ended.may_resume, ended.may_be_one_run) == (7, resumed, halved)
    assert executor.room() == 1


def test_a_ray_cluster_of_another_version_is_named(mock_ray, monkeypatch):
    monkeypatch.setattr(ray, "init", raising(RuntimeError("Version mismatch: ...")))
    with pytest.raises(UserError, match=r"cannot be used\. Version mismatch"):
        RayExecutor(1, [], on_gpu=False)


def test_a_network_disk_cannot_reorder_a_slurm_tasks_messages(tmp_path, monkeypatch):
    array = SimpleNamespace(update_parameters=lambda **_: None, submit_array=lambda tasks: tasks)
    monkeypatch.setattr(on_slurm.submitit, "SlurmExecutor", lambda *_, **__: array)
    monkeypatch.setattr(on_slurm.SlurmExecutor, "_vanished", lambda _: [])
    workspace = Workspace(tmp_path)
    workspace.output.mkdir()
    executor = on_slurm.SlurmExecutor(1, workspace, {"mem": "1G"})
    executor.submit([Job(7, {}, {}, Sources(), {}, [], 0)])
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
