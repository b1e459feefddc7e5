"""What a table's columns mean, by their names."""

import re
import unicodedata
from collections.abc import Iterable

from trpo_lab.analysis.wording import listed

NAMES = {
    "arm": ["arm", "algorithm", "algo", "method", "agent"],
    "env": ["env", "task", "environment", "env_id", "game"],
    "seed": ["seed", "run", "run_id", "trial", "id", "index"],
    "step": ["step", "steps", "timestep", "timesteps", "total_timesteps"],
    "return": ["return", "score", "returns", "scores", "reward", "final_return", "final_score"],
    **{name: [name] for name in ("status", "eval_return", "floor", "reference", "identity", "last_step")},
}
"""For each role, the names that it goes by. Where a table has several, the first wins."""
COUNTERS = {"episode", "episodes", "iteration", "epoch", "update", "frame", "frames", "time"}
"""A table with such a column has many rows for each run."""


def plain(name: object) -> str:
    return re.sub(r"[\s_-]+", "_", str(name).strip().casefold())


def spelling_key(name: str) -> str:
    """Equal for names that differ only in letter case, spacing, a full stop or their Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).removesuffix(".")


def unify(names: Iterable[str], notes: list[str]) -> dict[str, str]:
    """Map each name to its first spelling, and note those that were spelled in several ways."""
    spellings: dict[str, list[str]] = {}
    for name in dict.fromkeys(names):
        spellings.setdefault(spelling_key(name), []).append(name)
    notes += [f"{listed(same)} are taken to be one name." for same in spellings.values() if len(same) > 1]
    return {name: same[0] for same in spellings.values() for name in same}


def roles(header: Iterable[object]) -> dict[str, int]:
    """The position of the column that plays each role."""
    names = [plain(name) for name in header]
    found = {role: [names.index(name) for name in known if name in names] for role, known in NAMES.items()}
    return {role: positions[0] for role, positions in found.items() if positions}
