"""One of Gymnasium's environments, spoken to in flat arrays."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np

from trpo_lab.envs.catalog import seeded_reset, take_step
from trpo_lab.envs.spaces import Codec


class Instance:
    def __init__(self, env: gymnasium.Env[Any, Any], codec: Codec) -> None:
        self.env, self._codec = env, codec

    def reset(self, key: int | None = None) -> np.ndarray:
        """Without a key, it goes on with the environment's own stream."""
        return self._features(*(self.env.reset() if key is None else seeded_reset(self.env, key)))

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, Mapping[str, Any]]:
        observation, reward, terminated, truncated, info = take_step(self.env, self._codec.action(action))
        return self._features(observation, info, terminated or truncated), reward, terminated, truncated, info

    def _features(self, observation: Any, info: Mapping[str, Any], ended: bool = False) -> np.ndarray:
        if not self._codec.masked:
            return self._codec.observation(observation)
        return self._codec.with_mask(
            observation, self._codec.any_action if ended else action_mask(self.env, info)
        )


def action_mask(env: gymnasium.Env[Any, Any], info: Mapping[str, Any]) -> Any:
    """By SB3's convention or by Gymnasium's; None if it has neither."""
    if env.has_wrapper_attr("action_masks"):
        return env.get_wrapper_attr("action_masks")()
    return info.get("action_mask")
