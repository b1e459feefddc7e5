"""`trpo-lab ui`: MLflow's own server, on this folder's store."""

import os
import socket
import sys

from trpo_lab.errors import UserError
from trpo_lab.tracking.secrets import redact
from trpo_lab.tracking.store import Store, plain_errors
from trpo_lab.tracking.workspace import Workspace


def serve(port: int) -> None:
    with plain_errors():
        store = Store(Workspace())
        newest = max(store.experiments(), key=lambda experiment: experiment.creation_time, default=None)
    # The UI's front page is for language models, and shows no training runs.
    page = f"/#/experiments/{newest.id}/runs?workflowType=machine_learning" if newest else ""
    uri = store.uri
    if uri.startswith("http"):
        print(f"The tracking server has its own UI: {redact(uri).rstrip('/')}{page}")
        return
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError as error:
        raise UserError(
            f"Port {port} cannot be used ({os.strerror(error.errno or 0)}). Choose another with --port."
        ) from None
    print(f"MLflow UI: http://127.0.0.1:{port}{page}  (ready in a few seconds; Ctrl-C stops it)", flush=True)
    # The URI may hold a password, which a process list would show if it were an argument.
    environment = {
        **os.environ,
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "MLFLOW_BACKEND_STORE_URI": uri,
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    }
    options = ["--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    options += ["--uvicorn-opts", "--no-access-log"]
    os.execve(sys.executable, [sys.executable, "-m", "mlflow", "server", *options], environment)
