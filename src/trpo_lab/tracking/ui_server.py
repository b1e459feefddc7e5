"""`mlflow server`, whose UI starts in its mode for model training.

The UI keeps its mode in the browser's storage, starts in the one for language models, and drops the mode of
an address at the first link. No tag or option changes that, so the front page is given a short script.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import mlflow.server
from mlflow.cli import server

# What the user has chosen stays. The assistant would open by itself, over a quarter of the screen.
_SCRIPT = """<script>
localStorage["mlflow.workflowType_v1"] ??= '"machine_learning"';
localStorage["mlflow.assistant.fab.autoOpenedOnFirstLoad_v1"] ??= "true";
</script>"""


def application() -> Any:
    from mlflow.server.fastapi_app import create_fastapi_app

    page = Path(mlflow.server.app.static_folder or "", "index.html").read_text(encoding="utf-8")
    mlflow.server.app.view_functions["serve"] = lambda: page.replace("</head>", f"{_SCRIPT}</head>", 1)
    return create_fastapi_app()


def _with_application(build: Callable[..., list[str]], *given: Any, **named: Any) -> list[str]:
    """In place of MLflow's plain one, and of no other."""
    *command, chosen = build(*given, **named)
    is_plain = chosen == "mlflow.server.fastapi_app:app"
    return [*command, "--factory", f"{__spec__.name}:application"] if is_plain else [*command, chosen]


if __name__ == "__main__":
    # --app-name takes only an installed entry point, which a checkout on PYTHONPATH does not have.
    mlflow.server._build_uvicorn_command = partial(_with_application, mlflow.server._build_uvicorn_command)
    server()
