"""What the Ray executor makes of faults that a real cluster cannot be made to show on demand."""

from types import SimpleNamespace

import pytest

from trpo_lab.errors import UserError
from trpo_lab.execution.messages import Job

ray = pytest.importorskip("ray", reason="Ray has no build for this Python")
exceptions = ray.exceptions

from trpo_lab.execution.on_ray import RayExecutor  # noqa: E402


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
    task = SimpleNamespace(remote=lambda job, variables: iter([None]))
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
    executor.submit([Job(7, {}, {}, {}, [], 0)])
    (ended,) = executor.poll(0)
    assert (ended.job, ended.may_resume, ended.may_be_one_run) == (7, resumed, halved)
    assert executor.room() == 1


def test_a_ray_cluster_of_another_version_is_named(mock_ray, monkeypatch):
    monkeypatch.setattr(ray, "init", raising(RuntimeError("Version mismatch: ...")))
    with pytest.raises(UserError, match=r"cannot be used\. Version mismatch"):
        RayExecutor(1, [], on_gpu=False)
