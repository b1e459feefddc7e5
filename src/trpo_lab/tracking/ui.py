"""`trpo-lab ui`: MLflow's own server, on this folder's store."""

import os
import socket
import sys

from trpo_lab.errors import UserError
from trpo_lab.tracking.runs_page import RunsPage, server_of
from trpo_lab.tracking.store import Store, plain_errors
from trpo_lab.tracking.workspace import Workspace


def serve(port: int) -> None:
    with plain_errors():
        store = Store(Workspace())
        oldest_first = sorted(store.experiments(), key=lambda experiment: experiment.creation_time)
        latest = next(reversed(store.sweep_experiments() or oldest_first), None)
    uri, site = store.uri, server_of(store.uri) or f"http://127.0.0.1:{port}"
    address = RunsPage.of(uri, latest.id, site).landing(latest) if latest else site
    if server_of(uri):
        print(f"The tracking server has its own UI: {address}")
        return
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError as error:
        raise UserError(
            f"Port {port} cannot be used ({os.strerror(error.errno or 0)}). Choose another with --port."
        ) from None
    print(f"MLflow UI: {address}  (ready in a few seconds; Ctrl-C stops it)", flush=True)
    # The URI may hold a password, which a process list would show if it were an argument.
    environment = {
        **os.environ,
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "MLFLOW_BACKEND_STORE_URI": uri,
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    }
    options = ["--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    options += ["--uvicorn-opts", "--no-access-log"]
    os.execve(
        sys.executable, [sys.executable, "-P", "-m", "trpo_lab.tracking.ui_server", *options], environment
    )
