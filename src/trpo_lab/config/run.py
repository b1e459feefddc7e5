"""The description of one run, as the core receives it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from trpo_lab.config.parameters import Parameters, flatten, nest
from trpo_lab.config.references import revealed
from trpo_lab.config.schema import Settings
from trpo_lab.envs.programs.registry import find_program, is_small_task

type Promise = Literal["any processor", "same hardware", "untried"]
type Role = Literal["update", "loss", "region", "schedule", "probe"]

EPISODES_AT_ONCE = 100
"""An evaluation holds this many copies of the environment for each run."""

# Every other float is a vector along a population's run axis.
_FLOATS_THAT_SET_SHAPES = ("solver.fisher_fraction", "env.kwargs.")


@dataclass(frozen=True)
class Part:
    """A replaceable piece of the method: an update, a region, a schedule or a probe."""

    target: str
    """`module:name` of the code."""
    values: Parameters
    """The settings that it reads, and no others."""

    @property
    def keywords(self) -> dict[str, Any]:
        """As its code is given them: each is named by its key's last word."""
        return {key.rpartition(".")[2]: revealed(value, key) for key, value in self.values.items()}

    def count(self, word: str) -> int:
        """Its setting of that name if it is a whole number, else 0. For sizing work, never for a result."""
        return value if type(value := self.keywords.get(word)) is int else 0


@dataclass(frozen=True)
class RunSpec:
    """It is made from the keys that the method reads, so nothing else can affect the run."""

    settings: Settings
    parts: Mapping[Role, Part]
    seed: int

    @classmethod
    def of(cls, parameters: Parameters, parts: Mapping[Role, Mapping[str, Any]], seed: int) -> RunSpec:
        """`parts` is as `described_parts` gives it."""
        shared = {key: value for key, value in nest(parameters).items() if key in Settings.model_fields}
        return cls(
            Settings.model_validate(shared),
            {
                role: Part(part["target"], {key: parameters[key] for key in part["reads"]})
                for role, part in parts.items()
            },
            seed,
        )

    @property
    def described_parts(self) -> dict[Role, dict[str, str | Sequence[str]]]:
        return {
            role: {"target": part.target, "reads": list(part.values)} for role, part in self.parts.items()
        }

    @property
    def own_env(self) -> str | None:
        """The environment's id, unless this package implements it."""
        env = self.settings.env
        return None if find_program(env.id, env.arguments) else env.id

    @property
    def own_targets(self) -> tuple[str, ...]:
        """The parts and models that are not this package's."""
        models = [each.own_target for each in (self.settings.policy, self.settings.critic) if each]
        targets = {*(part.target for part in self.parts.values()), *filter(None, models)}
        return tuple(sorted(target for target in targets if not target.startswith("trpo_lab.")))

    @property
    def models_have_kernels(self) -> bool:
        """Any other model is left to torch, and is called run by run."""
        networks = self.settings.policy, self.settings.critic
        return all(each.model in ("mlp", "gru") for each in networks if each)

    @property
    def promise(self) -> Promise:
        """Where its bits repeat. Only what this package computes itself holds on any processor."""
        settings = self.settings
        if settings.device != "cpu":
            return "untried"
        is_compiled = self.models_have_kernels and is_small_task(settings.env.id, settings.env.arguments)
        return "any processor" if is_compiled and not self.own_targets else "same hardware"

    def sequence(self, max_steps: int | None) -> int:
        """The length of a recurrent model's training sequences, which divides a rollout's."""
        steps = self.settings.rollout.steps or max_steps or 1
        return next(
            length
            for length in range(min(steps, self.settings.rollout.sequence), 0, -1)
            if steps % length == 0
        )

    def structure(self) -> str:
        """Equal for runs that can train as one tensor program."""
        values = [
            *flatten(self.settings.model_dump()),
            *(pair for part in self.parts.values() for pair in part.values.items()),
        ]
        shared = [(key, None if is_per_run(key, value) else value) for key, value in values]
        return json.dumps([shared, self.described_parts])


def is_per_run(key: str, value: object) -> bool:
    if key == "entropy" and value == 0:
        return False  # a run with no bonus skips its arithmetic
    return isinstance(value, float) and not key.startswith(_FLOATS_THAT_SET_SHAPES)
