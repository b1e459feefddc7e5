"""How numbers and names read in a sentence or a table."""

import re
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # SciPy would slow the start of every sweep
    from trpo_lab.stats.intervals import Interval

ABSENT = "n/a"
CONTROL_CHARACTERS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ufffe\uffff]")


def number(value: float | None) -> str:
    if value is None:
        return ABSENT
    size = abs(value)
    if size < 1e-12:
        return "0"
    if size < 0.01 or size >= 1e12:
        return f"{value:.2g}"
    return f"{value:.3f}" if size < 10 else f"{value:.2f}"


def bounds(interval: Interval) -> str:
    return ABSENT if interval.low is None else f"{number(interval.low)} to {number(interval.high)}"


def in_cell(interval: Interval) -> str:
    if interval.low is None:
        return number(interval.estimate)
    return f"{number(interval.estimate)} [{number(interval.low)}, {number(interval.high)}]"


def in_sentence(interval: Interval, level: float) -> str:
    if interval.low is None:
        return number(interval.estimate)
    return f"{number(interval.estimate)} ({level:.0%} interval {bounds(interval)})"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def listed(names: Iterable[object], most: int = 10) -> str:
    words = [str(name) for name in names]
    if len(words) > most:
        words = [*words[:most], f"{len(words) - most} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def one_line(text: str) -> str:
    """Without the characters that would break a row, an SVG file or a terminal."""
    return CONTROL_CHARACTERS.sub(" ", text).strip()


def as_typed(settings: Mapping[str, Any]) -> str:
    """`variant=clip policy.hidden=[32,32]`."""
    return one_line(" ".join(f"{key}={typed_value(value)}" for key, value in settings.items()))


def typed_value(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{','.join(map(typed_value, value))}]"
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if value is None:
        return "null"
    return str(value).lower() if isinstance(value, bool) else str(value)
