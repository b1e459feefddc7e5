"""Runs the product as a user does, and reads what it leaves with MLflow's own client."""

import json
import os
import socket
import subprocess
import sys
import time
import urllib.request
from collections import Counter
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from mlflow import MlflowClient

ROOT = Path(__file__).parents[1]
TINY = ["steps=600", "rollout.envs=3", "rollout.steps=37", "policy.hidden=[9,5]", "critic.hidden=[7]"]
TINY += ["eval.episodes=2", "env.kwargs.max_episode_steps=40", "report=false"]
LONG_SWEEP = [
    "run",
    "-m",
    *TINY,
    "steps=12000",
    "variant=trpo,penalty",
    "seed=range(2)",
    "checkpoint_seconds=0",
]
# Long enough to be still training when a scheduler gets round to stopping it.
CLUSTER_SWEEP = [*LONG_SWEEP, "steps=60000"]


def start(folder, *arguments, env=None, source=ROOT / "src", prefix=(), **options):
    folder.mkdir(exist_ok=True)
    command = [*prefix, sys.executable, "-P", "-c", "from trpo_lab.cli.main import main; main()", *arguments]
    env = {**os.environ, "PYTHONPATH": os.pathsep.join([str(source), str(ROOT / "tests")]), **(env or {})}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.Popen(command, cwd=folder, env=env, text=True, **(pipes | options))


def finish(process, code=0):
    output = process.communicate(timeout=900)[0]
    assert process.returncode == code, output
    return output


def command(folder, *arguments, code=0, **options):
    return finish(start(folder, *arguments, **options), code)


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return found


def workers_of(process):
    children = [each for each in psutil.process_iter(["ppid", "cmdline"]) if each.info["ppid"] == process.pid]
    return [each for each in children if "trpo_lab.execution.worker" in (each.info["cmdline"] or ())]


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def kill_family(process):
    if process.poll() is None:
        family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
        for member in family:
            with suppress(psutil.NoSuchProcess):
                member.kill()
        wait_for(lambda: all(map(has_ended, family)))
    process.communicate()


def folder_bits(folder):
    """By identity: every point but the timings, and the final policy."""
    runs = {}
    for path in folder.glob("multirun/runs/*/policy.safetensors"):
        records = map(json.loads, path.with_name("iterations.jsonl").read_text().splitlines())
        points = [(name, each["step"], x) for each in records for name, x in each["metrics"].items()]
        runs[path.parent.name] = (
            sorted(p for p in points if not p[0].startswith("time/")),
            path.read_bytes(),
        )
    return runs


def checkpoints(folder):
    return list(folder.glob("multirun/runs/*/checkpoint-*"))


def client(folder):
    return MlflowClient(f"sqlite:///{folder}/mlflow.db")


def seeded_runs(store, experiment="trpo-lab"):
    runs = store.search_runs([store.get_experiment_by_name(experiment).experiment_id], max_results=50_000)
    return [run for run in runs if "seed" in run.data.params]


def assert_store_holds(store, expected, experiment="trpo-lab"):
    """Each run once and finished, each point once, and nothing left RUNNING."""
    runs = seeded_runs(store, experiment)
    assert Counter(run.data.tags["trpo_lab.identity"] for run in runs) == Counter(expected.keys())
    for run in runs:
        histories = [store.get_metric_history(run.info.run_id, name) for name in run.data.metrics]
        points = sorted((point.key, point.step, point.value) for history in histories for point in history)
        assert len({point[:2] for point in points}) == len(points)
        assert [p for p in points if not p[0].startswith("time/")] == expected[
            run.data.tags["trpo_lab.identity"]
        ][0]
        assert run.info.status == "FINISHED"
        assert store.get_run(run.data.tags["mlflow.parentRunId"]).info.lifecycle_stage == "active"
    assert store.search_runs([runs[0].info.experiment_id], "attributes.status = 'RUNNING'") == []


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def answers(port):
    try:
        return urllib.request.urlopen(f"http://127.0.0.1:{port}/health", timeout=5).status == 200
    except OSError:
        return False


@contextmanager
def serving(process, port):
    """From when it answers until the block ends, when it is killed with all its children."""
    try:
        wait_for(lambda: process.poll() is not None or answers(port))
        assert process.poll() is None
        yield
    finally:
        kill_family(process)


def mlflow_server(folder, port, store=None):
    folder.mkdir(exist_ok=True)
    options = ["--backend-store-uri", store or f"sqlite:///{folder}/server.db", "--workers", "1"]
    options += [
        "--artifacts-destination",
        str(folder / "artifacts"),
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
    ]
    env = {**os.environ, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return serving(
        subprocess.Popen([sys.executable, "-m", "mlflow", "server", *options], cwd=folder, env=env, **quiet),
        port,
    )


def rewrite(folder, change):
    """Makes the folder that of another attempt, as on other hardware."""
    records, result = folder.records(), folder.result()
    for record in records:
        record["time"] += 1
        change(record["metrics"])
    folder.keep_records(0)
    folder.append(records)
    policy = (folder.path / "policy.safetensors").read_bytes()
    folder.finish("finished", records[-1]["metrics"]["eval/return"], policy, result.hardware, result.reads)
