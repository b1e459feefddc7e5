"""Any Gymnasium environment behind the batched interface, one instance for each copy."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from torch import Tensor

from trpo_lab.envs.buffers import Buffers
from trpo_lab.envs.catalog import make_gymnasium, max_steps, seeded_reset
from trpo_lab.envs.interface import Step
from trpo_lab.envs.spaces import Codec


class GymnasiumAdapter:
    def __init__(self, env_id: str, kwargs: Mapping[str, Any], keys: np.ndarray) -> None:
        self._envs = [make_gymnasium(env_id, kwargs) for _ in range(keys.size)]
        self._unused_keys: list[int] = keys.ravel().tolist()
        first = self._envs[0]
        self._codec = Codec(first.observation_space, first.action_space)
        self.shape = self._codec.shape(max_steps(first))
        self._out = Buffers(np, keys.shape, self.shape.observation_size)

    def reset(self) -> Tensor:
        # Only the first reset seeds; later episodes continue each copy's stream.
        keys, self._unused_keys = self._unused_keys, []
        for index, env in enumerate(self._envs):
            observation = seeded_reset(env, keys[index]) if keys else env.reset()[0]
            self._out.observation[index] = self._codec.observation(observation)
        return self._out.step().observation

    def step(self, action: Tensor, active: Tensor | None = None) -> Step:
        out, codec = self._out, self._codec
        actions = out.flat(action)
        moving = np.ones(len(actions), dtype=bool) if active is None else out.flat(active)
        for index in np.flatnonzero(moving).tolist():
            env = self._envs[index]
            observation, reward, terminated, truncated, _ = env.step(codec.action(actions[index]))
            out.reached[index] = features = codec.observation(observation)
            out.reward[index], out.terminated[index], out.truncated[index] = reward, terminated, truncated
            out.observation[index] = (
                codec.observation(env.reset()[0]) if terminated or truncated else features
            )
        if active is not None:
            out.blank(~moving)
        return out.step()

    def state(self) -> None:
        """Gymnasium has no general way to save an environment."""

    def restore(self, state: dict[str, Tensor]) -> None:
        raise NotImplementedError("A Gymnasium environment has no saved state to restore.")

    def close(self) -> None:
        for env in self._envs:
            env.close()
