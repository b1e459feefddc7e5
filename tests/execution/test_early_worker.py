import os

import psutil
import pytest
from commands import TINY, command, finish, folder_bits, has_ended, start, wait_for, workers_of

from trpo_lab.execution.machine import usable_cores
from trpo_lab.execution.worker_process import early_worker, next_worker

pytestmark = pytest.mark.skipif(usable_cores() < 2, reason="needs a second core")

HOLDS_UP_PLANNING = """
import pathlib, time
import gymnasium

while not pathlib.Path("go").exists():
    time.sleep(0.02)
gymnasium.register("Held-v0", "toy_envs:Counter")
"""


def is_idle(worker):
    has_torch = any("libtorch" in each.path for each in worker.memory_maps())
    return has_torch and worker.cpu_percent(interval=1.0) == 0


@pytest.mark.more
def test_it_trains_the_code_that_was_planned_though_it_started_before_an_edit(here, checkout):
    (here / "held.py").write_text(HOLDS_UP_PLANNING)
    process = start(here, "run", *TINY, "env=held:Held-v0", "seed=0", source=checkout / "src")
    try:
        (worker,) = wait_for(lambda: workers_of(process))
        wait_for(lambda: is_idle(worker))
        with (checkout / "src/trpo_lab/core/training.py").open("a") as file:
            file.write("import os\nprint('edited code in process', os.getpid(), flush=True)\n")
    finally:
        (here / "go").touch()
    assert f"edited code in process {worker.pid}\n" in finish(process)


def test_it_is_replaced_once_the_environment_has_changed(monkeypatch):
    with early_worker():
        (early,) = wait_for(lambda: workers_of(psutil.Process()))
        monkeypatch.setenv("MKL_CBWR", "COMPATIBLE")
        worker = next_worker()
        try:
            assert wait_for(psutil.Process(worker.process.pid).environ)["MKL_CBWR"] == "COMPATIBLE"
            assert has_ended(early)
        finally:
            worker.stop()


def test_it_ends_with_a_command_that_trains_nothing():
    with early_worker():
        (early,) = wait_for(lambda: workers_of(psutil.Process()))
    assert has_ended(early)


def test_it_is_replaced_if_it_has_died():
    with early_worker():
        (early,) = wait_for(lambda: workers_of(psutil.Process()))
        early.kill()
        os.waitid(os.P_PID, early.pid, os.WEXITED | os.WNOWAIT)
        worker = next_worker()
        worker.stop()
    assert worker.process.pid != early.pid


@pytest.mark.more
def test_it_finds_a_folder_that_a_users_module_put_on_the_path(here):
    (here / "lib").mkdir()
    (here / "lib/cart.py").write_text("import toy_envs\nclass Cart(toy_envs.Counter): pass\n")
    (here / "mine.py").write_text(
        "import sys, gymnasium\nsys.path.append('lib')\ngymnasium.register('Cart-v0', 'cart:Cart')\n"
    )
    command(here, "run", *TINY, "env=mine:Cart-v0", "seed=0")
    assert len(folder_bits(here)) == 1


@pytest.mark.more
def test_it_trains_when_the_command_has_no_standard_input(here):
    command(here, "run", *TINY, "seed=0", prefix=["sh", "-c", 'exec "$@" <&-', "sh"])
    assert len(folder_bits(here)) == 1
