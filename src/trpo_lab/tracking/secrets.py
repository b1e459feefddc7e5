"""Keeps passwords and tokens out of everything that is printed or stored."""

import os
import re
from urllib.parse import unquote

_USER_INFO = re.compile(r"(?<=://)(?!/)\S*@")
_SECRET_QUERY = re.compile(r"([?&;][\w.-]*(?:token|password|pwd|secret|key|sig)[\w.-]*=)[^&;\s'\"]+", re.I)


def redact(text: str) -> str:
    text = _SECRET_QUERY.sub(r"\1***", _USER_INFO.sub("***@", text))
    for secret in _tracking_secrets():
        text = text.replace(secret, "***")
    return text


def explain(error: BaseException) -> str:
    """An error's message, on one line and safe to show."""
    return redact(" ".join(str(error).split()))[:400]


def _tracking_secrets() -> list[str]:
    """As a server or a driver might echo them, outside any URI."""
    found = re.search(r"://[^:/]*:(.*)@", os.environ.get("MLFLOW_TRACKING_URI", ""))
    password = found[1] if found else ""
    named = [os.environ.get(f"MLFLOW_TRACKING_{name}", "") for name in ("PASSWORD", "TOKEN")]
    # A short one would also blot out ordinary words.
    return [secret for secret in (password, unquote(password), *named) if len(secret) >= 8]
