"""Writing a file so that a reader sees all of it or none, and finding one by its URI."""

import json
import os
from pathlib import Path
from typing import Any
from urllib.parse import unquote_to_bytes


def write_atomically(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: Path, data: Any) -> None:
    write_atomically(path, json.dumps(data, indent=1).encode())


def local_path(uri: str) -> Path | None:
    """None for any other scheme or host, and for what MLflow might read another way."""
    if not uri.startswith(("file:///", "/")) or "?" in uri or "#" in uri:
        return None
    return Path(os.fsdecode(unquote_to_bytes(uri.removeprefix("file://"))))
