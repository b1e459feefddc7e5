"""Arms, environments and seeds, from the names of the folders that runs lie in."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from trpo_lab.wording import one_line

_NAMED_SEED = re.compile(
    r"(^|[-_., ])(seed|run|trial)[-_= ]?\d+(-\d{4}(-\d\d){5})?(?=$|[-_, ])",  # OmniSafe adds the time.
    re.IGNORECASE,
)
_NUMBERED = re.compile(r"(?:(.+)_)?(\d+)")
_CLEANRL = re.compile(r"(?P<env>.+?)__(?P<arm>.+)__(?P<seed>\d+)__\d{10}")
_TIANSHOU_TIME = re.compile(r"\d{6}-\d{6}")
_GYM_ID = re.compile(r"(\w+)-v\d+")


@dataclass(frozen=True)
class Place:
    arm: Path
    """The run's path without its seed and its environment. Runs that share it are one arm."""
    env: str | None = None
    seed: str | None = None


def places(env_by_run: Mapping[Path, str | None]) -> dict[Path, Place]:
    """The paths are absolute. `env_by_run` has the environments that the logs state."""
    numbers = defaultdict(list)
    for run in env_by_run:
        if match := _NUMBERED.fullmatch(run.name):
            numbers[run.parent, match[1]].append(int(match[2]))
    # SB3 numbers its runs PPO_1, PPO_2. Numbers that do not count up, as in batch_64, are settings.
    counting = {
        key for key, found in numbers.items() if min(found) <= 1 and max(found) - min(found) == len(found) - 1
    }
    return {run: _place(run, env, counting) for run, env in env_by_run.items()}


def _place(run: Path, env: str | None, counting: set[tuple[Path, str]]) -> Place:
    if match := _CLEANRL.fullmatch(run.name):
        return place_of_arm(run.parent / match["arm"], env or match["env"], match["seed"])
    if _TIANSHOU_TIME.fullmatch(run.name) and run.parent.name.isdecimal():
        return place_of_arm(run.parent.parent, env, run.parent.name)
    if match := _NUMBERED.fullmatch(run.name):
        stem = match[1] or ""
        if (run.parent, match[1]) in counting or _is_env(stem or run.parent.name, env):
            run = run if _NAMED_SEED.search(run.name) else run.parent / stem
    return place_of_arm(run, env)


def place_of_arm(path: Path, env: str | None = None, seed: str | None = None) -> Place:
    env = env or next((part for part in reversed(path.parts) if _is_env(part, None)), None)
    parts = (without_seed(part) for part in path.parts if part != env)
    return Place(Path(*filter(None, parts)), env, seed)


def without_seed(name: str) -> str:
    return _NAMED_SEED.sub("", name).strip("-_, ") if _NAMED_SEED.search(name) else name


def _is_env(name: str, stated: str | None) -> bool:
    if name == stated or not (match := _GYM_ID.fullmatch(name)):
        return name == stated
    from gymnasium import registry

    return any(spec.name == match[1] for spec in registry.values())


def short_names(arms: Iterable[Path]) -> dict[Path, str]:
    """Each path from where the paths part, and without an ending that they all share."""
    if not (arms := set(arms)):
        return {}
    common = Path(os.path.commonpath(arms))
    root = common.parent if common in arms else common
    names = {arm: arm.relative_to(root).parts for arm in arms}
    while min(map(len, names.values())) > 1 and len({parts[-1] for parts in names.values()}) == 1:
        names = {arm: parts[:-1] for arm, parts in names.items()}
    return {arm: one_line("/".join(parts)) or "unnamed" for arm, parts in names.items()}


def names_by_file(files: Iterable[Path]) -> dict[Path, Place]:
    """For tables that name no arm: the file's name, or its folders where that name tells none apart."""
    found = {file: place_of_arm(file.resolve().with_suffix("")) for file in files}
    namesakes = defaultdict(set)
    for place in found.values():
        namesakes[place.arm.name].add(place.arm)
    paths = short_names(arm for arms in namesakes.values() if len(arms) > 1 for arm in arms)
    return {
        file: Place(Path(paths.get(place.arm, one_line(place.arm.name))), place.env)
        for file, place in found.items()
    }
