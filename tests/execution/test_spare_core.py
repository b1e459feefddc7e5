import threading
from importlib import import_module

import pytest
from commands import TINY

from trpo_lab.cli.run import run
from trpo_lab.execution import driver, session


@pytest.mark.more
def test_the_reports_imports_go_beside_the_last_run_and_may_fail_there(here, monkeypatch):
    threads = []

    def fail(name):
        threads.append(threading.current_thread())
        import_module(name)
        raise ImportError(name)

    monkeypatch.setattr(driver, "usable_cores", lambda: 2)
    monkeypatch.setattr(session, "import_module", fail)
    run([*TINY, "seed=0", "report=true", "hydra.sweep.dir=out"])
    (thread,) = threads
    assert thread is not threading.main_thread()
    assert not thread.is_alive()
    assert (here / "out/report/report.html").exists()
