"""Any Gymnasium environment behind the batched interface, one instance for each copy."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from typing import Any

import numpy as np
from torch import Tensor

from trpo_lab.envs.buffers import Buffers
from trpo_lab.envs.catalog import make_gymnasium, max_steps, seeded_reset, take_step
from trpo_lab.envs.global_random import GlobalRandom
from trpo_lab.envs.interface import Step
from trpo_lab.envs.lookup import find_spec
from trpo_lab.envs.spaces import Codec


class GymnasiumAdapter:
    def __init__(self, env_id: str, kwargs: Mapping[str, Any], keys: np.ndarray, scale_actions: bool) -> None:
        find_spec(env_id)  # so that no run's generators pay for importing its module
        self._copies, self._envs = keys.shape[1], []
        self._generators = [GlobalRandom(key) for key in keys[:, 0].tolist()]
        for generators in self._generators:
            with generators:
                self._envs += [make_gymnasium(env_id, kwargs) for _ in range(self._copies)]
        self._unused_keys: list[int] = keys.ravel().tolist()
        first = self._envs[0]
        self._codec = Codec(first.observation_space, first.action_space, scale_actions)
        self.shape = self._codec.shape(max_steps(first))
        self._out = Buffers(np, keys.shape, self.shape.observation_size)

    def reset(self) -> Tensor:
        # Only the first reset seeds; later episodes continue each copy's stream.
        keys, self._unused_keys = self._unused_keys, []
        for generators, indices in self._by_run(range(len(self._envs))):
            with generators:
                for index in indices:
                    env = self._envs[index]
                    observation = seeded_reset(env, keys[index]) if keys else env.reset()[0]
                    self._out.observation[index] = self._codec.observation(observation)
        return self._out.step().observation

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
        return out.step()

    def _step_copy(self, index: int, action: np.ndarray) -> None:
        out, codec, env = self._out, self._codec, self._envs[index]
        observation, reward, terminated, truncated = take_step(env, codec.action(action))
        out.reached[index] = features = codec.observation(observation)
        out.reward[index], out.terminated[index], out.truncated[index] = reward, terminated, truncated
        out.observation[index] = codec.observation(env.reset()[0]) if terminated or truncated else features

    def _by_run(self, indices: Iterable[int]) -> Iterator[tuple[GlobalRandom, Iterator[int]]]:
        for run, own in groupby(indices, lambda index: index // self._copies):
            yield self._generators[run], own

    def state(self) -> None:
        """Gymnasium has no general way to save an environment."""

    def restore(self, state: dict[str, Tensor]) -> None:
        raise NotImplementedError("A Gymnasium environment has no saved state to restore.")

    def close(self) -> None:
        for env in self._envs:
            env.close()
