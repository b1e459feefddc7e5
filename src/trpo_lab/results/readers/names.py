"""What a column's name says of it, and names that are spelled in several ways."""

import re
import unicodedata
from collections.abc import Iterable

from trpo_lab.wording import listed

NAMES = {
    "arm": ["arm", "algorithm", "algo", "method", "agent"],
    "env": ["env", "task", "environment", "env_id", "env_name", "game"],
    "seed": ["seed", "random_seed", "rng_seed", "seeds", "run", "run_id", "trial"],
    "step": ["step", "steps", "timestep", "timesteps", "total_timesteps", "global_step", "env_steps"],
    "return": ["return", "score", "returns", "scores", "final_return", "final_score"],
    "status": ["status", "state"],
    **{
        name: [name]
        for name in ("eval_return", "mean_return", "floor", "reference", "identity", "last_step", "logged_as")
    },
}
"""For each role, the names that it goes by."""
_RETURN_WORDS = re.compile(r"returns?|ret|rewards?|rews?|scores?|eprewmean")
_COUNTER_WORDS = re.compile(
    r"(time)?steps?|episodes?|iter(ation)?s?|itr|epochs?|updates?|frames?|time|interacts"
)
_MEASURE_WORDS = re.compile(
    r"loss|len|length|fps|sps|std|stdev|sd|mean|avg|average|median|acc|accuracy|success|seed|rate|error|"
    r"timestamp|elapsed|duration|runtime|seconds|total|count|perf|performance|result"
)
_MEASURES = re.compile(r"val(ue)?s?|lr|gamma|epsilon|min|max|var|id|index|idx|n|[rltxy]")


def plain(name: object) -> str:
    return re.sub(r"[\s_-]+", "_", str(name).strip().casefold())


def _has_word(pattern: re.Pattern[str], name: str) -> bool:
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)
    return any(pattern.fullmatch(word.lower()) for word in words)


def sounds_like_return(name: str) -> bool:
    return _has_word(_RETURN_WORDS, name)


def sounds_like_counter(name: str) -> bool:
    return _has_word(_COUNTER_WORDS, name)


def sounds_like_measure(name: str) -> bool:
    """Unlike an arm's name. This only ever leads to a question, never to a reading."""
    return "=" not in name and (
        "/" in name
        or bool(_MEASURES.fullmatch(plain(name)))
        or any(_has_word(pattern, name) for pattern in (_RETURN_WORDS, _COUNTER_WORDS, _MEASURE_WORDS))
    )


def find(wanted: Iterable[str], names: Iterable[str]) -> str | None:
    """The first of `wanted` among `names`, as it is spelled there."""
    spellings = {plain(name): name for name in names}
    return next((spellings[key] for key in map(plain, wanted) if key in spellings), None)


def unify(names: Iterable[str], notes: list[str]) -> dict[str, str]:
    """Names that differ only in letter case, spacing, a full stop or Unicode form take the first spelling."""
    spellings: dict[str, list[str]] = {}
    for name in dict.fromkeys(names):
        key = " ".join(unicodedata.normalize("NFKC", name).casefold().split()).removesuffix(".")
        spellings.setdefault(key, []).append(name)
    notes += [f"{listed(same)} are taken to be one name." for same in spellings.values() if len(same) > 1]
    return {name: same[0] for same in spellings.values() for name in same}
