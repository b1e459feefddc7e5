"""Fits any name and any text into MLflow's limits, so that they read back as they were."""

import functools
import hashlib
import json
import posixpath
import re
from collections.abc import Iterable, Mapping
from itertools import count, takewhile

_ORIGINAL = "trpo_lab.name."
_ALLOWED = re.compile(r"[/\w.\- :]{1,250}")
LONGEST_TAG, LONGEST_PARAMETER, LONGEST_EXPERIMENT = 8000, 6000, 500


@functools.cache
def stored_name(name: str) -> str:
    """A metric's or parameter's own name if MLflow takes it, and otherwise a like one that no other has."""
    if _ALLOWED.fullmatch(name) and posixpath.normpath(name) == name and not re.match(r"\.$|\.\.|/", name):
        return name
    parts = [re.sub(r"[^\w\- ]", "_", part) for part in name[:200].split("/") if part]
    return f"{'/'.join(parts)}-{hashlib.sha256(ascii(name).encode()).hexdigest()[:8]}"


def name_tags(names: Iterable[str]) -> dict[str, str]:
    """What `original_name` needs to know of these."""
    return {_ORIGINAL + stored_name(name): json.dumps(name) for name in names if stored_name(name) != name}


def original_name(stored: str, tags: Mapping[str, str]) -> str:
    return json.loads(tags[_ORIGINAL + stored]) if _ORIGINAL + stored in tags else stored


def split_tag(key: str, text: str) -> dict[str, str]:
    """MLflow cuts a longer value short, or refuses it."""
    starts = range(0, len(text), LONGEST_TAG)
    return {_piece(key, number): text[at : at + LONGEST_TAG] for number, at in enumerate(starts)}


def joined_tag(key: str, tags: Mapping[str, str]) -> str:
    keys = takewhile(tags.__contains__, (_piece(key, number) for number in count()))
    return "".join(tags[each] for each in keys)


def _piece(key: str, number: int) -> str:
    return f"{key}.{number}" if number else key
