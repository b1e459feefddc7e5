import time
from types import SimpleNamespace

from commands import wait_for

from trpo_lab.tracking import tracker as tracker_module
from trpo_lab.tracking.tracker import Tracker
from trpo_lab.tracking.workspace import Workspace
from trpo_lab.tracking.writer import Writer


def test_running_runs_take_turns_and_a_finished_one_does_not_wait(here, monkeypatch):
    sent = []
    monkeypatch.setattr(tracker_module, "_LIVE_SECONDS", 0)
    monkeypatch.setattr(tracker_module, "_BETWEEN_LIVE_SECONDS", 1000)
    monkeypatch.setattr(Writer, "send_run", lambda _, run: sent.append(run.identity))
    first, second, third = (SimpleNamespace(identity=name) for name in "abc")
    tracker = Tracker(Workspace(), "trpo-lab", print)
    try:
        tracker.send([first, second, third], live=True)
        wait_for(lambda: sent)
        tracker.send([third])
        wait_for(lambda: len(sent) > 1)
        time.sleep(1.2)
        assert sent == ["a", "c"]
        tracker.flush([second])
        assert sent == ["a", "c", "b"]
    finally:
        tracker.close()
