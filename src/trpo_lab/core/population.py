"""Runs that share a structure, and so train as one tensor program with a leading run axis."""

import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from trpo_lab.config.run import Part, RunSpec, is_per_run
from trpo_lab.config.schema import Settings
from trpo_lab.core.models.critic import Critic
from trpo_lab.core.models.policy import policy_for
from trpo_lab.core.normalization import Scaler
from trpo_lab.core.numerics.run_tensors import Tensors
from trpo_lab.core.rollout import Env
from trpo_lab.core.schedules import Progress, linear
from trpo_lab.core.streams import Purpose, Streams

type Metrics = dict[str, Tensor]
"""Each is [run]. NaN means that the run has no point."""


@dataclass
class State:
    """All that the runs learn and carry from one iteration to the next."""

    theta: Tensor
    critic: Tensors = field(default_factory=dict)
    update: Tensors = field(default_factory=dict)
    rollout: Tensors = field(default_factory=dict)
    observations: Tensors = field(default_factory=dict)
    rewards: Tensors = field(default_factory=dict)
    scaler: Tensors = field(default_factory=dict)
    """The observation statistics that θ was trained with."""
    probe: Tensors = field(default_factory=dict)


class LoadedPart(NamedTuple):
    code: Callable[..., Any]
    keywords: Tensors
    """A tensor [run] for each float, and the value that the runs share for all else."""

    @classmethod
    def of(cls, parts: Sequence[Part]) -> LoadedPart:
        keywords = parts[0].keywords
        for word, (key, value) in zip(list(keywords), parts[0].values.items(), strict=True):
            if is_per_run(key, value):
                keywords[word] = torch.tensor([part.values[key] for part in parts])
        return cls(pkgutil.resolve_name(parts[0].target), keywords)


class Population:
    def __init__(
        self, specs: Sequence[RunSpec], env: Env, progress: list[Progress], state: State | None
    ) -> None:
        self.specs, self.env, self.progress = specs, env, progress
        self.settings = specs[0].settings
        """The first run's. They are every run's, but for the floats: read those with `per_run`."""
        self.parts = {role: LoadedPart.of([spec.parts[role] for spec in specs]) for role in specs[0].parts}
        sequence = specs[0].sequence(env.shape.max_steps)
        self.policy = policy_for(env.shape, self.settings.policy, sequence)
        critics = [spec.settings.critic for spec in specs if spec.settings.critic]
        self.critic = Critic(env.shape, critics, sequence) if critics else None
        self.state = state or self._initial_state()

    @property
    def streams(self) -> Streams:
        return Streams([spec.seed for spec in self.specs], self.settings.env.id, self.progress[0].iteration)

    def per_run(self, setting: Callable[[Settings], float | None]) -> Tensor:
        return torch.tensor([setting(spec.settings) for spec in self.specs])

    def annealed(self, final_fraction: Callable[[Settings], float]) -> Tensor:
        """[run]: the share of a learning rate that is left. A steady one leaves the budget unread."""
        finals = [final_fraction(spec.settings) for spec in self.specs]
        pairs = zip(self.progress, finals, strict=True)
        return torch.tensor(
            [1.0 if final == 1 else linear(run, final_fraction=final) for run, final in pairs]
        )

    def freeze_observation_statistics(self) -> Scaler:
        """They hold through a rollout and its update, so that the first ratio is 1."""
        limit, shape = self.per_run(lambda run: run.normalize.observation_limit), self.env.shape
        scaler = Scaler.frozen(self.state.observations, limit, shape, 1 / (shape.top_byte or 1))
        self.state.scaler = scaler._asdict()
        return scaler

    def _initial_state(self) -> State:
        generators = zip(self.streams.generators(Purpose.POLICY), self.specs, strict=True)
        state = State(_stack([self.policy.initial(rng, spec.settings.policy) for rng, spec in generators]))
        if self.critic:
            weights = [self.critic.model.initial(rng) for rng in self.streams.generators(Purpose.CRITIC)]
            state.critic = {"weights": _stack(weights)}
        return state


def _stack(rows: list[np.ndarray]) -> Tensor:
    return torch.as_tensor(np.stack(rows))
