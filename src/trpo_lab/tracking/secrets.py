"""Keeps passwords and tokens out of everything that is printed or stored."""

import os
import re
from urllib.parse import quote, unquote

from trpo_lab.config.references import SECRET_QUERY, names_a_secret, reference, referenced

_USER_INFO = re.compile(r"(?<=://)(?!/)\S*@")
_SHORTEST = 4
"""A shorter value would blot out ordinary words, so it is replaced only where it is quoted."""


def redact(text: str) -> str:
    text = with_references(text)
    text = _USER_INFO.sub(lambda found: found[0] if found[0].endswith("}@") else "***@", text)
    text = SECRET_QUERY.sub(lambda found: found[0] if "${" in found[2] else f"{found[1]}***", text)
    for secret in _other_secrets():
        text = text.replace(secret, "***")
    return text


def with_references(text: str) -> str:
    """With the value of each variable that a setting refers to replaced by that reference."""
    meanings: dict[str, str] = {}
    for name in referenced:
        value = os.environ.get(name, "")
        if len(value) >= _SHORTEST:
            meanings |= dict.fromkeys([value, quote(value, safe=""), repr(value)[1:-1]], reference(name))
        elif value:
            meanings[repr(value)] = repr(reference(name))
        meanings[reference(name)] = reference(name)
    longest_first = "|".join(map(re.escape, sorted(meanings, key=len, reverse=True)))
    return re.sub(longest_first, lambda found: meanings[found[0]], text) if meanings else text


def explain(error: BaseException) -> str:
    """An error's message, on one line and safe to show."""
    return " ".join(redact(str(error)).split())[:400]


def _other_secrets() -> list[str]:
    """As a server, a driver or an environment might echo them, outside any URI."""
    found = re.search(r"://[^:/]*:(.*)@", os.environ.get("MLFLOW_TRACKING_URI", ""))
    password = found[1] if found else ""
    # The shell's PWD and OLDPWD are folders.
    named = [
        os.environ[name] for name in os.environ if names_a_secret(name) and name not in ("PWD", "OLDPWD")
    ]
    return [secret for secret in (password, unquote(password), *named) if len(secret) >= 8]
