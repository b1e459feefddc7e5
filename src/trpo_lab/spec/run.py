"""The description of one run, as the core receives it."""

import json
from dataclasses import dataclass
from typing import Any

from trpo_lab.envs.programs.registry import find_program
from trpo_lab.spec.references import revealed

type Settings = dict[str, Any]

EPISODES_AT_ONCE = 100
"""An evaluation holds this many copies of the environment for each run."""

# Every other float is a vector along a population's run axis.
_FLOATS_THAT_SET_SHAPES = ("solver.fisher_fraction", "env.kwargs.")


@dataclass(frozen=True)
class Part:
    """A replaceable piece of the method: an update, a region, a schedule or a probe."""

    target: str
    """`module:name` of the code."""
    reads: tuple[str, ...] = ()
    """The settings that it is given, each as a keyword named by the key's last word."""

    @property
    def signature(self) -> list[str]:
        return [self.target, *sorted(self.reads)]


@dataclass(frozen=True)
class RunSpec:
    """`settings` holds only the keys that the method reads, so nothing else can affect the run."""

    settings: Settings
    parts: dict[str, Part]
    seed: int

    @property
    def env_kwargs(self) -> dict[str, Any]:
        return env_kwargs(self.settings)

    @property
    def scales_actions(self) -> bool:
        return self.settings.get("normalize.actions", False)

    @property
    def own_env(self) -> str | None:
        """The environment's id, unless this package implements it."""
        return None if find_program(self.settings["env"], self.env_kwargs) else self.settings["env"]

    @property
    def own_targets(self) -> tuple[str, ...]:
        """The parts that are not this package's."""
        targets = (part.target for part in self.parts.values())
        return tuple(sorted(target for target in targets if not target.startswith("trpo_lab.")))

    @property
    def device(self) -> str:
        return self.settings.get("device", "cpu")

    def structure(self) -> str:
        """Equal for runs that can train as one tensor program."""
        shared = {key: None if is_per_run(key, value) else value for key, value in self.settings.items()}
        signatures = {role: part.signature for role, part in self.parts.items()}
        return json.dumps([sorted(shared.items()), sorted(signatures.items())])

    @classmethod
    def from_json(cls, description: dict[str, Any]) -> RunSpec:
        """From a run folder's description."""
        plan, described = description["plan"], description["parts"]
        parts = {role: Part(part["target"], tuple(part["reads"])) for role, part in described.items()}
        return cls(plan["settings"], parts, plan["seed"])


def is_per_run(key: str, value: Any) -> bool:
    if key == "entropy" and value == 0:
        return False  # a run with no bonus skips its arithmetic
    return isinstance(value, float) and not key.startswith(_FLOATS_THAT_SET_SHAPES)


def env_kwargs(settings: Settings) -> dict[str, Any]:
    """As the environment is given them, secrets included."""
    return revealed(dict(sorted(section(settings, "env.kwargs").items())), "env.kwargs")


def section(flat: dict[str, Any], prefix: str) -> dict[str, Any]:
    """The entries under `prefix.`, without it."""
    start = f"{prefix}."
    return {key.removeprefix(start): value for key, value in flat.items() if key.startswith(start)}
