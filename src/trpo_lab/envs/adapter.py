"""Any Gymnasium environment behind the batched interface, one instance for each copy."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from typing import Any

import numpy as np
import torch
from torch import Tensor

from trpo_lab.envs.buffers import Buffers
from trpo_lab.envs.catalog import make_gymnasium, max_steps
from trpo_lab.envs.global_random import GlobalRandom
from trpo_lab.envs.instance import Instance
from trpo_lab.envs.interface import Step
from trpo_lab.envs.lookup import find_spec
from trpo_lab.envs.programs.registry import INFO
from trpo_lab.envs.spaces import Codec
from trpo_lab.envs.tallies import InfoTally


class GymnasiumAdapter:
    def __init__(
        self, env_id: str, kwargs: Mapping[str, Any], keys: np.ndarray, scale_actions: bool, masked: bool
    ) -> None:
        find_spec(env_id)  # so that no run's generators pay for importing its module
        self._copies, envs = keys.shape[1], []
        self._generators = [GlobalRandom(key) for key in keys[:, 0].tolist()]
        for generators in self._generators:
            with generators:
                envs += [make_gymnasium(env_id, kwargs) for _ in range(self._copies)]
        self._unused_keys: list[int] = keys.ravel().tolist()
        codec = Codec(envs[0].observation_space, envs[0].action_space, scale_actions, masked)
        self._instances, self.shape = [Instance(env, codec) for env in envs], codec.shape(max_steps(envs[0]))
        self._out = Buffers(keys.shape, self.shape.observation_size, self.shape.top_byte is not None)
        self._tally = InfoTally(len(keys), kwargs.get(INFO, ()))

    def reset(self) -> Tensor:
        # Only the first reset seeds; later episodes continue each copy's stream.
        keys, self._unused_keys = self._unused_keys, []
        for generators, indices in self._by_run(range(len(self._instances))):
            with generators:
                for index in indices:
                    self._out.observation[index] = self._instances[index].reset(keys[index] if keys else None)
        return self._out.step.observation

    def step(self, action: Tensor, active: Tensor | None = None) -> Step:
        out = self._out
        actions = out.flat(action)
        moving = np.ones(len(actions), dtype=bool) if active is None else out.flat(active)
        for generators, indices in self._by_run(np.flatnonzero(moving).tolist()):
            with generators:
                for index in indices:
                    self._step_copy(index, actions[index])
        if active is not None:
            out.blank(~moving)
        return out.step

    def take_tallies(self) -> dict[str, Tensor]:
        return {name: torch.as_tensor(tally) for name, tally in self._tally.take().items()}

    def _step_copy(self, index: int, action: np.ndarray) -> None:
        out, instance = self._out, self._instances[index]
        features, reward, terminated, truncated, info = instance.step(action)
        out.reached[index], out.reward[index] = features, reward
        out.terminated[index], out.truncated[index] = terminated, truncated
        if info:
            self._tally.add(index // self._copies, info, terminated or truncated)
        out.observation[index] = instance.reset() if terminated or truncated else features

    def _by_run(self, indices: Iterable[int]) -> Iterator[tuple[GlobalRandom, Iterator[int]]]:
        for run, own in groupby(indices, lambda index: index // self._copies):
            yield self._generators[run], own

    def state(self) -> None:
        """Gymnasium has no general way to save an environment."""

    def restore(self, state: dict[str, Tensor]) -> None:
        raise NotImplementedError("A Gymnasium environment has no saved state to restore.")

    def close(self) -> None:
        for instance in self._instances:
            instance.env.close()
