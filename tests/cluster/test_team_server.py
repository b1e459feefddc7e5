import json
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from commands import (
    CLUSTER_SWEEP,
    assert_store_holds,
    command,
    finish,
    kill_family,
    mlflow_server,
    seeded_runs,
    start,
    wait_for,
)
from mlflow import MlflowClient

pytestmark = pytest.mark.cluster


@pytest.fixture
def postgres():
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
    with tempfile.TemporaryDirectory() as folder:
        shutil.chown(folder, "postgres")
        options = {"user": "postgres", "cwd": folder}
        subprocess.run(
            [programs / "initdb", "--auth=trust", "--encoding=UTF8", "--no-sync", "data"],
            check=True,
            **options,
        )
        server = subprocess.Popen(
            [programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-k", folder], **options
        )
        wait_for(lambda: subprocess.run([programs / "pg_isready", "-h", "127.0.0.1"]).returncode == 0)
        yield "postgresql+psycopg://postgres@127.0.0.1/postgres"
        kill_family(server)


def test_two_folders_log_at_once_and_a_third_reports(postgres, local_bits, tmp_path):
    env = {"MLFLOW_TRACKING_URI": "http://127.0.0.1:5000"}
    with mlflow_server(tmp_path / "server", 5000, postgres):
        sweeps = [
            start(tmp_path / name, *CLUSTER_SWEEP, f"variant={name}", env=env) for name in ("trpo", "penalty")
        ]
        for process in sweeps:
            finish(process)
        store, third = MlflowClient(env["MLFLOW_TRACKING_URI"]), tmp_path / "third"
        assert_store_holds(store, local_bits)
        for name in ("trpo", "penalty"):
            assert not (tmp_path / name / "mlflow.db").exists()
            shutil.rmtree(tmp_path / name)

        command(third, "report", "trpo-lab", "--out", "report", env=env)
        assert [arm["runs"] for arm in json.loads((third / "report/report.json").read_text())["arms"]] == [2]
        run_id = seeded_runs(store)[0].info.run_id
        assert "mean return" in command(third, "evaluate", run_id, env=env)
        assert "Identical" in command(third, "reproduce", run_id, env=env)
