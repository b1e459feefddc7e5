import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from commands import (
    CLUSTER_SWEEP,
    ROOT,
    TINY,
    assert_store_holds,
    checkpoints,
    client,
    command,
    finish,
    folder_bits,
    kill_family,
    start,
    wait_for,
)
from programs import assert_a_program_trains

pytestmark = [
    pytest.mark.cluster,
    pytest.mark.skipif(sys.version_info >= (3, 15), reason="Ray has no build for this Python"),
]
JOIN = {"RAY_ADDRESS": "127.0.0.1:6379", "RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex()}


@pytest.fixture(scope="module")
def second_node(tmp_path_factory):
    """Two nodes of one core each. Neither can see the tests' folders or this checkout's source."""
    hidden = [tmp_path_factory.getbasetemp(), ROOT / "src", ROOT / "examples"]
    hide = "".join(f"mount -t tmpfs none '{path}'; " for path in hidden)
    env = {**os.environ, **JOIN, "RAY_USAGE_STATS_ENABLED": "0", "RAY_health_check_period_ms": "500"}
    with tempfile.TemporaryDirectory() as scratch:

        def node(name, *options):
            ray = [Path(sys.executable).with_name("ray"), "start", "--block", "--num-cpus=1", *options]
            ray += ["--node-ip-address=127.0.0.1", "--object-store-memory=100000000", "--disable-usage-stats"]
            log = Path(scratch, name)
            with log.open("w") as output:
                unshared = ["unshare", "--mount", "sh", "-ec", hide + 'exec "$@"', "-", *ray]
                process = subprocess.Popen(unshared, env=env, cwd=scratch, stdout=output, stderr=output)
            wait_for(lambda: process.poll() is not None or "Ray runtime started" in log.read_text())
            assert process.poll() is None, log.read_text()
            return process

        head = node("head", "--head", "--port=6379", "--include-dashboard=false", f"--temp-dir={scratch}/ray")
        second = node("second", "--address=127.0.0.1:6379")
        yield second
        kill_family(second)
        kill_family(head)


def test_a_users_own_code_reaches_the_nodes_and_gives_the_local_bits(second_node, here, tmp_path):
    shutil.copytree(ROOT / "examples/extension", tmp_path / "mine")
    sweep = [
        "run",
        "--config-dir",
        "../mine",
        "-m",
        "variant=sign,trpo",
        "env=Corridor",
        "steps=2000",
        "seed=0,1",
    ]
    command(here, *sweep, "executor=ray", "report=false", env=JOIN)
    command(tmp_path / "local", *sweep, "report=false")
    assert len(folder_bits(here)) == 4
    assert folder_bits(here) == folder_bits(tmp_path / "local")


def test_files_variables_and_twin_ids_reach_the_nodes_as_they_are_here(second_node, here):
    (here / "pay.txt").write_text("2")
    for name, factor in (("old", 1), ("new", 10)):
        (here / f"{name}.py").write_text(
            "import os, gymnasium\n"
            "from gymnasium.wrappers import TransformReward\n"
            "def make(token):\n"
            f"    pay = {factor} * int(open('pay.txt').read()) * int(os.environ['BONUS']) * len(token)\n"
            "    return TransformReward(gymnasium.make('MountainCar-v0'), lambda _: pay)\n"
            "gymnasium.register('E-v0', make)\n"
        )
    sweep = ["run", *TINY, "env=old:E-v0,new:E-v0", "env.kwargs.token=hush1", "seed=0", "workers=1"]
    command(here, *sweep, "executor=ray", env=JOIN | {"BONUS": "3"})
    finals = [json.loads(path.read_text())["final"] for path in here.glob("multirun/runs/*/result.json")]
    assert sorted(finals) == [40 * 30, 40 * 300]


def test_under_uv_run_the_nodes_use_their_own_python(second_node, here, tmp_path):
    """Ray knows uv by a parent's command line, so a shell of that name stands in for it."""
    (tmp_path / "uv").symlink_to(shutil.which("sh"))
    (here / "run").write_text('"$@"; exit')
    (here / "pyproject.toml").touch()
    command(here, "run", *TINY, "seed=0", "executor=ray", env=JOIN, prefix=[tmp_path / "uv", "run"])
    assert len(folder_bits(here)) == 1


def test_sigterm_stops_a_sweep_as_it_does_a_local_one(second_node, here):
    process = start(here, *CLUSTER_SWEEP, "executor=ray", env=JOIN)
    wait_for(lambda: checkpoints(here))
    process.terminate()
    assert "Stopped." in finish(process, code=130)


def test_a_sweep_outlives_a_node(second_node, here, local_bits):
    process = start(here, *CLUSTER_SWEEP, "executor=ray", env=JOIN)
    wait_for(lambda: len({path.parent for path in checkpoints(here)}) >= 3)
    kill_family(second_node)
    assert "will resume" in finish(process)
    assert folder_bits(here) == local_bits
    assert_store_holds(client(here), local_bits)


def test_an_outside_program_reaches_the_nodes(second_node, here):
    assert_a_program_trains(here, "executor=ray", env=JOIN)
