"""What the Slurm executor makes of faults that a real cluster cannot be made to show on demand."""

import pickle
from types import SimpleNamespace

from trpo_lab.sweep import on_slurm
from trpo_lab.sweep.messages import Job, Progressed
from trpo_lab.tracking.identity import Sources
from trpo_lab.tracking.workspace import Workspace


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
