"""Whatever stops a sweep, the same command finishes it, with the bits of one that was never stopped."""

import os
import random
import resource
import shutil
import signal
import subprocess
import time
from contextlib import suppress
from functools import partial

import psutil
import pytest
from commands import (
    LONG_SWEEP,
    assert_store_holds,
    checkpoints,
    client,
    command,
    finish,
    folder_bits,
    free_port,
    has_ended,
    mlflow_server,
    seeded_runs,
    start,
    wait_for,
    workers_of,
)
from mlflow import MlflowClient


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory, empty_database):
    folder = tmp_path_factory.mktemp("unbroken")
    shutil.copy(empty_database, folder)
    command(folder, *LONG_SWEEP, "checkpoint_seconds=1000")
    return folder_bits(folder)


def assert_repeating_mends(folder, unbroken, *arguments):
    output = command(folder, *LONG_SWEEP, *arguments)
    assert folder_bits(folder) == unbroken
    assert_store_holds(client(folder), unbroken)
    return output


def stop_midway(folder, how, code):
    process = start(folder, *LONG_SWEEP, "workers=1")
    wait_for(lambda: checkpoints(folder))
    workers = workers_of(process)
    process.send_signal(how)
    output = finish(process, code)
    wait_for(lambda: all(map(has_ended, workers)))
    return output


def kill_when(folder, rng, wait):
    """The parent or a worker, once `wait` returns. Returns whether there was still anything to kill."""
    process = start(folder, *LONG_SWEEP)
    wait()
    workers, was_running = workers_of(process), process.poll() is None
    with suppress(psutil.NoSuchProcess):
        (rng.choice(workers) if workers and rng.random() < 0.5 else process).kill()
    process.communicate()
    wait_for(lambda: all(map(has_ended, workers)))
    return was_running and process.returncode != 0


def iterations_on_record(folder):
    return sum(path.read_text().count("\n") for path in folder.glob("multirun/runs/*/iterations.jsonl"))


@pytest.mark.more
def test_sigkill_at_random_moments(tmp_path, unbroken):
    """The moments are counted in iterations, so that each kill falls inside training on any machine."""
    rng = random.Random(0)
    for _ in range(3):
        moment = iterations_on_record(tmp_path) + rng.randint(5, 30)
        assert kill_when(
            tmp_path, rng, lambda at=moment: wait_for(lambda: iterations_on_record(tmp_path) >= at)
        )
        assert len(folder_bits(tmp_path)) < len(unbroken)
    assert_repeating_mends(tmp_path, unbroken)


@pytest.mark.slow
def test_a_hundred_sigkills(tmp_path, unbroken):
    started = time.monotonic()
    command(tmp_path / "timed", *LONG_SWEEP)
    rng, longest, kills, sweeps = random.Random(1), time.monotonic() - started, 0, 0
    while kills < 100:
        folder, sweeps = tmp_path / str(sweeps), sweeps + 1
        kills += sum(
            kill_when(folder, rng, partial(time.sleep, rng.uniform(0, longest / attempt)))
            for attempt in range(1, rng.randint(2, 10))
        )
        assert_repeating_mends(folder, unbroken)
    print(f"{kills} kills in {sweeps} sweeps")


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.more
def test_a_stopped_sweep_resumes_in_a_moved_folder(here, unbroken, how):
    output = stop_midway(here, how, 130)
    assert "Stopped." in output and "Traceback" not in output
    begun = checkpoints(here)[0].with_name("iterations.jsonl")
    first_line = begun.read_text().splitlines()[0]
    moved = here.rename(here.with_name("moved"))
    assert_repeating_mends(moved, unbroken)
    # With its time of day: that iteration was not trained again.
    assert (moved / begun.relative_to(here)).read_text().splitlines()[0] == first_line
    assert not here.exists()


@pytest.mark.more
def test_truncated_checkpoints_and_records(here, unbroken):
    stop_midway(here, signal.SIGKILL, -signal.SIGKILL)
    first, *others = checkpoints(here)
    for path in (first, *(other.with_name("iterations.jsonl") for other in others)):
        path.write_bytes(path.read_bytes()[:200])
    assert_repeating_mends(here, unbroken)

    records = next(here.glob("multirun/runs/*/iterations.jsonl"))
    records.write_bytes(records.read_bytes()[:-50])
    assert "3 reused, 1 to train" in assert_repeating_mends(here, unbroken)


@pytest.mark.more
def test_a_disk_that_takes_no_more(here, unbroken):
    def cap():
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))

    output = command(here, *LONG_SWEEP, code=1, preexec_fn=cap)
    assert "The disk is full" in output and "Traceback" not in output
    assert_repeating_mends(here, unbroken)


@pytest.mark.more
def test_three_overlapping_sweeps_on_an_empty_store_train_each_run_once(tmp_path, unbroken):
    parts = (["variant=trpo"], [], ["seed=1"])
    outputs = [
        finish(process) for process in [start(tmp_path, *LONG_SWEEP, *part, "workers=1") for part in parts]
    ]
    trained = [
        int(line.split()[1]) for output in outputs for line in output.splitlines() if line[:7] == "Trained"
    ]
    assert sum(trained) == 4
    assert folder_bits(tmp_path) == unbroken
    assert_store_holds(client(tmp_path), unbroken)


@pytest.mark.more
def test_a_server_that_goes_away_gets_everything_later_and_no_password_is_kept(here, unbroken, tmp_path):
    port, secret = free_port(), "hunter2-very-secret"
    uri = f"http://127.0.0.1:{port}"
    env = {"MLFLOW_TRACKING_URI": uri.replace("//", f"//ada:{secret}@"), "SOME_TOKEN": secret}
    (tmp_path / "server").mkdir()
    (here / "mlflow.db").rename(tmp_path / "server/server.db")
    with mlflow_server(tmp_path / "server", port):
        process = start(here, *LONG_SWEEP, "workers=1", "report=true", env=env)
        store = MlflowClient(uri)
        wait_for(lambda: store.get_experiment_by_name("trpo-lab") and seeded_runs(store))
    wait_for(lambda: len(list(here.glob("multirun/runs/*/result.json"))) == 4)
    with mlflow_server(tmp_path / "server", port):
        output = finish(process)
        assert_store_holds(store, unbroken)
    assert "training goes on" in output
    assert secret not in output
    assert not [
        path for path in tmp_path.rglob("*") if path.is_file() and secret.encode() in path.read_bytes()
    ]


@pytest.mark.slow
@pytest.mark.skipif(os.geteuid() != 0, reason="mounts a small disk")
@pytest.mark.parametrize("spare_kilobytes", [100, 250, 600])
def test_a_real_full_disk(tmp_path, unbroken, empty_database, spare_kilobytes):
    """Full while run folders are being written, or only once MLflow's database grows."""
    size = empty_database.stat().st_size // 1024 + spare_kilobytes
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size}k", "none", tmp_path], check=True)
    try:
        shutil.copy(empty_database, tmp_path)
        output = command(tmp_path, *LONG_SWEEP, code=1)
        assert "Traceback" not in output
        assert "full" in output or "No space" in output
        subprocess.run(["mount", "-o", "remount,size=100m", tmp_path], check=True)
        assert_repeating_mends(tmp_path, unbroken)
    finally:
        subprocess.run(["umount", "--lazy", tmp_path], check=True)
