"""What is wrong with a field of a study file, in the file's own terms."""

from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from trpo_lab.errors import nearest

LONGEST_VALUE = 60
_EXPECTED = {
    "int": "a whole number",
    "float": "a number",
    "finite": "a finite number",
    "string": "text",
    "list": "a list",
    "tuple": "a list",
    "dict": "keys with values",
    "model": "keys with values",
    "greater_than": "a number above {gt:g}",
    "greater_than_equal": "a number of at least {ge:g}",
    "less_than": "a number below {lt:g}",
    "less_than_equal": "a number of at most {le:g}",
    "too_short": "{min_length} or more entries",
    "too_long": "at most {max_length} entries",
    "string_too_short": "a name that is not empty",
    "string_too_long": "at most {max_length} characters",
    "literal_error": "{expected}",
    "invalid_key": "keys that are text",
    "seeds": "a count, a list of seeds, or {{until: decided, max: 200}}",
    "tuning_seeds": "a count or a list of seeds",
}


def describe(error: ValidationError, data: dict[str, Any], kinds: list[str]) -> str:
    """`key: what was expected`. Of a union's faults, the last of the deepest is that of its widest type."""
    fault = max(reversed(error.errors()), key=lambda fault: len(_path(fault, data)))
    key, kind, context = ".".join(_path(fault, data)), fault["type"], fault.get("ctx", {})
    if kind == "value_error":
        # The shared number types refuse a bool in pydantic's own words.
        if not isinstance(fault["input"], bool):
            return f"{key}: {context['error']}"
        kind = "float"
    if kind == "missing":
        return f"{key}: expected a value, but it is missing."
    if kind.startswith("union_tag"):
        if not isinstance(fault["input"], dict):
            return f"{key}: expected keys with values, but got {_shown(fault['input'])}."
        tag = fault["input"].get("kind")
        found = "it is missing." if tag is None else f"got {_shown(tag)}. {nearest(str(tag), kinds)}"
        return f"{key}.kind: expected one of {', '.join(map(repr, kinds))}, but {found}"
    expected = _EXPECTED.get(kind) or _EXPECTED.get(kind.partition("_")[0], "another kind of value")
    return f"{key}: expected {expected.format(**context)}, but got {_shown(fault['input'])}."


def _path(fault: ErrorDetails, data: Any) -> list[str]:
    """As a user would type it, without the names of types that pydantic puts among the keys."""
    path, location = ["study"], fault["loc"]
    for position, part in enumerate(location, 1):
        is_key = isinstance(data, dict) and part in data
        if is_key or (isinstance(data, list | tuple) and isinstance(part, int) and part < len(data)):
            path.append(str(part))
            data = data[part]
        elif fault["type"] == "missing" and position == len(location):
            path.append(str(part))
    return path


def _shown(value: Any) -> str:
    if value is None:
        return "nothing"
    text = str(value).lower() if isinstance(value, bool) else repr(value)
    return text if len(text) <= LONGEST_VALUE else f"{text[:LONGEST_VALUE]}..."
