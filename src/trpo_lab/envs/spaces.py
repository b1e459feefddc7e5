"""Translates between Gymnasium's spaces and the flat vectors that a policy reads and writes."""

from typing import Any

import numpy as np
from gymnasium import Space, spaces

from trpo_lab.envs.interface import EnvShape
from trpo_lab.errors import UserError

_OPEN = 1e18
"""Environments also write "no bound" as the largest float or integer."""


class Codec:
    """Flattens observations and unflattens actions. Refuses spaces for which that cannot be done."""

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        scale_actions: bool = False,
        masked: bool = False,
    ) -> None:
        """With `scale_actions`, a policy's -1 and 1 stand for the ends of a finite box."""
        self._observation_space, self._action_space = observation_space, action_space
        self._observation_size = _flat_size(observation_space)
        self._is_box = isinstance(observation_space, spaces.Box)
        self._choices = _choices(action_space)
        self.masked, self.any_action = masked, np.ones(sum(self._choices or ()), bool)
        self._layout, self._top_byte = _image(observation_space)
        self._dtype = np.float32 if self._top_byte is None else np.uint8
        self.needs_scaling = False
        if isinstance(action_space, spaces.Box):
            self._low, self._high = action_space.low.ravel(), action_space.high.ravel()
            self._centre, self._reach = _centre_and_reach(self._low, self._high)
            self.needs_scaling = bool(self._centre.any() or (self._reach != 1).any())
        self._scales = scale_actions and self.needs_scaling

    def shape(self, max_steps: int | None) -> EnvShape:
        action_size = len(self._low if self._choices is None else self._choices)
        size = self._observation_size + (len(self.any_action) if self.masked else 0)
        return EnvShape(
            size, action_size, self._choices, max_steps, self._layout, self._top_byte, self.masked
        )

    def observation(self, observation: Any) -> np.ndarray:
        """[feature], in memory of its own. Discrete values become one-hot."""
        flat = observation if self._is_box else spaces.flatten(self._observation_space, observation)
        return np.array(flat, dtype=self._dtype).reshape(self._observation_size)

    def with_mask(self, observation: Any, mask: Any) -> np.ndarray:
        """The observation, then a flag for each choice. `mask` is flat, or has a row an entry."""
        if mask is None:
            raise UserError("This policy needs an action mask at every step, and was given none.")
        allowed = (
            np.concatenate(mask, axis=None) != 0 if isinstance(mask, tuple | list) else np.ravel(mask) != 0
        )
        if len(allowed) != len(self.any_action):
            raise UserError(f"The action mask has {len(allowed)} flags, for {len(self.any_action)} choices.")
        if not np.logical_or.reduceat(allowed, np.cumsum((0, *(self._choices or ())))[:-1]).all():
            raise UserError("The action mask allows no action, and the episode has not ended.")
        return np.concatenate([self.observation(observation), allowed], dtype=self._dtype)

    def action(self, flat: np.ndarray) -> Any:
        """The member of the action space for `flat` [action]: choices counted from 0, or numbers to clip."""
        space: Any = self._action_space
        if isinstance(space, spaces.Discrete):
            return int(space.start) + int(flat[0])
        if isinstance(space, spaces.Box):
            if self._scales:
                flat = self._centre + self._reach * flat
            if not np.issubdtype(space.dtype, np.floating):
                flat = np.rint(flat)
            flat = np.minimum(np.maximum(flat, self._low), self._high)
        elif isinstance(space, spaces.MultiDiscrete):
            flat = flat + space.start.ravel()
        return flat.astype(space.dtype).reshape(space.shape)


def _image(space: Space[Any]) -> tuple[tuple[int, ...] | None, int | None]:
    if not isinstance(space, spaces.Box) or len(space.shape) < 2:
        return None, None
    return space.shape, max(1, int(space.high.max())) if space.dtype in (np.uint8, np.bool_) else None


def _centre_and_reach(low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A side that is open has no scale. Its policy starts at the allowed value nearest to 0."""
    low, high = (ends.astype(np.float64).clip(-_OPEN, _OPEN) for ends in (low, high))
    finite = (low > -_OPEN) & (high < _OPEN)
    return np.where(finite, (low + high) / 2, np.clip(0, low, high)), np.where(finite, (high - low) / 2, 1)


def _flat_size(space: Space[Any]) -> int:
    try:
        size = spaces.flatdim(space) if space.is_np_flattenable else 0
    except NotImplementedError:
        size = 0
    if not size:
        raise UserError(
            f"The observation space {_name(space)} cannot be flattened to an array of fixed size. "
            "Wrap the environment so that it can."
        )
    return int(size)


def _choices(space: Space[Any]) -> tuple[int, ...] | None:
    if isinstance(space, spaces.Box):
        return None
    if isinstance(space, spaces.Discrete):
        return (int(space.n),)
    if isinstance(space, spaces.MultiDiscrete):
        return tuple(space.nvec.ravel().tolist())
    if isinstance(space, spaces.MultiBinary):
        return (2,) * int(np.prod(space.shape))
    raise UserError(
        f"The action space {_name(space)} is not supported. Use Box, Discrete, MultiDiscrete or MultiBinary."
    )


def _name(space: Space[Any]) -> str:
    """The kind of a space, with those of its parts: a full `repr` can run to many lines."""
    parts = getattr(space, "spaces", ())
    names = ", ".join(map(_name, parts.values() if isinstance(parts, dict) else parts))
    return type(space).__name__ + (f"({names})" if names else "")
