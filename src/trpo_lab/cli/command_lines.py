"""The command that made a sweep, with some of its overrides changed."""

import json
import re
import shlex
from collections.abc import Collection, Mapping
from typing import Any

from trpo_lab.wording import typed_value

_OVERRIDE = re.compile(r"\+*([\w./@]+)=")
_BARE = re.compile(r"[\w./+-]+")


def with_overrides(command: str, overrides: Mapping[str, str], without: tuple[str, ...] = ()) -> str:
    """`without` has the beginnings of keys to drop. Empty if the command cannot be read."""
    try:
        words = shlex.split(command)
    except ValueError:
        return ""
    keys = [found[1] if (found := _OVERRIDE.match(word)) else None for word in words]
    # Hydra takes its overrides in one stretch, with no option among them.
    end = max((at + 1 for at, key in enumerate(keys) if key), default=len(words))
    kept = [
        word
        for word, key in zip(words[:end], keys, strict=False)
        if not key or not (key in overrides or key.startswith(without))
    ]
    return shlex.join([*kept, *(f"{key}={value}" for key, value in overrides.items()), *words[end:]])


def as_override(value: Any) -> str:
    if isinstance(value, str) and not _BARE.fullmatch(value):
        return json.dumps(value, ensure_ascii=False)
    return typed_value(value)


def more_seeds(seeds: Collection[int], count: int) -> str:
    """The same seeds, and the next ones up to `count` in all."""
    first, last = min(seeds), max(seeds)
    if last - first + 1 > len(seeds):
        return ",".join(map(str, [*sorted(seeds), *range(last + 1, last + 1 + count - len(seeds))]))
    return f"range({first},{first + count})" if first else f"range({count})"
