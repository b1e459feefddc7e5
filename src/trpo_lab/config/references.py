"""The form in which free-form settings are stored: plain JSON, with a reference in place of each secret.

A reference is Hydra's `${oc.env:NAME}`. It is replaced by its value only where a user's code is called.
"""

import functools
import hashlib
import json
import os
import re
from collections.abc import Iterator
from typing import Any

from trpo_lab.errors import UserError

_REFERENCE = re.compile(r"\$\{oc\.env:(\w+)\}")
_DECODED = re.compile(r"\$\{oc\.decode:(\$\{oc\.env:\w+\})\}")
_TYPED_KEY = re.compile(r"\((?:int|float|bool)\) (\S+)")
_PASSWORD = re.compile(r"(password|passwd|passphrase|pwd)$", re.I)
_SECRET = re.compile(
    r"(token|secrets?|credentials?|auth|authorization|cookie|(?<![a-z])pass"
    r"|(api|access|secret|private|auth|licen[cs]e)[_-]?keys?|(?<![a-z])(auth|credentials|secrets)\.[^.]+)$",
    re.I,
)
_URL_PASSWORD = re.compile(r"(://[^/:@\s]*:|(?:(?<=http)|(?<=https))://(?=[^/:@\s]+@))(\S+)(?=@)")
SECRET_QUERY = re.compile(r"([?&;][\w.-]*(?:token|password|pwd|secret|key|sig)[\w.-]*=)([^&;\s'\"]+)", re.I)
_OPTION = re.compile(r"((?:^|\s)[\w-]*(?:token|password|pwd|secret|api[_-]?key)=)([^&;\s'\"]+)", re.I)
_WITH_DEFAULT = re.compile(r"""\$\{oc\.env:(\w+), *(?!null\})['"]?([^${}'"]+)['"]?\}""")
_LONG_CODE = re.compile(r"(?=.*\d)[\w+/=-]{20,}")
"""What a service issues, as against the name of an entry in an observation."""
_LARGEST_TOKEN_ID = 10**7
SECRET_PREFIX = "TRPO_LAB_SECRET_"

referenced: set[str] = set()
"""The variables that this process has met in references. Their values are kept out of all its output."""


def stored(value: Any, key: str = "") -> Any:
    """`value` as it may be written down. A secret in it moves to a variable of this process."""
    if isinstance(value, dict):
        return {_stored_key(name): stored(inner, f"{key}.{name}") for name, inner in value.items()}
    if isinstance(value, list):
        keys = [key, *(each if _is_flag(each) else key for each in value)]  # as in ["--token", "…"]
        return [
            stored(inner, key if _is_flag(inner) else name) for inner, name in zip(value, keys, strict=False)
        ]
    if type(value) is int and (_PASSWORD.search(key) or (names_a_secret(key) and value > _LARGEST_TOKEN_ID)):
        return decoded(_hide(str(value)))
    if not isinstance(value, str) or not value:
        return value
    if names_a_secret(key):
        value = _WITH_DEFAULT.sub(
            lambda got: reference(got[1]) if got[1] in os.environ else _hide(got[2]), value
        )
    referenced.update(variables(value))
    is_api_key = key.lower().endswith("key") and _LONG_CODE.fullmatch(value)
    if (names_a_secret(key) or is_api_key) and "${" not in value:
        return _hide(value)
    for pattern in (_URL_PASSWORD, SECRET_QUERY, _OPTION):
        value = pattern.sub(lambda found: found[0] if "${" in found[2] else found[1] + _hide(found[2]), value)
    return value


def revealed(value: Any, key: str = "") -> Any:
    """The inverse of `stored`."""
    if isinstance(value, dict):
        return {_own_key(name): revealed(inner, f"{key}.{name}") for name, inner in value.items()}
    if isinstance(value, list):
        return [revealed(inner, key) for inner in value]
    if not isinstance(value, str):
        return value
    if found := _DECODED.fullmatch(value):
        return json.loads(revealed(found[1], key))
    for name in variables(value):
        referenced.add(name)
        if name not in os.environ:
            raise UserError(f"{key} is not stored with the run. Put it in the environment variable {name}.")
    return _REFERENCE.sub(lambda found: os.environ[found[1]], value)


def variables(value: Any) -> Iterator[str]:
    """Those that a stored value refers to."""
    return (found[1] for found in _REFERENCE.finditer(str(value)))


def reference(variable: str) -> str:
    return f"${{oc.env:{variable}}}"


def decoded(text: str) -> str:
    """Stands for the number, flag or list that `text` spells."""
    return f"${{oc.decode:{text}}}"


def names_a_secret(key: str) -> bool:
    return bool(_PASSWORD.search(key) or _SECRET.search(key))


@functools.cache
def slow_hash(secret: str) -> str:
    """Costly on purpose, since it is stored and a password can be short."""
    return hashlib.scrypt(os.fsencode(secret), salt=b"trpo-lab", n=2**14, r=8, p=1, dklen=10).hex()


def _hide(secret: str) -> str:
    name = SECRET_PREFIX + slow_hash(secret)[:12].upper()
    os.environ[name] = secret
    referenced.add(name)
    return reference(name)


def _is_flag(value: Any) -> bool:
    return isinstance(value, str) and value.startswith("--") and names_a_secret(value) and "=" not in value


def _stored_key(key: Any) -> Any:
    """JSON has only strings for keys, and 1 is not "1" to an environment."""
    return f"({type(key).__name__}) {json.dumps(key)}" if isinstance(key, int | float) else key


def _own_key(key: str) -> Any:
    return json.loads(found[1]) if (found := _TYPED_KEY.fullmatch(key)) else key
