"""The one interface through which the core sees every environment."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Protocol

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True)
class EnvShape:
    """What a policy needs to know of an environment."""

    observation_size: int
    action_size: int
    """Numbers in one flat action."""
    choices: tuple[int, ...] | None
    """For discrete actions, how many values each of those numbers can take; None for continuous ones."""
    max_steps: int | None
    """The time limit of an episode, if it has one."""
    layout: tuple[int, ...] | None = None
    """The observation's own shape, if it is a box with several axes."""
    top_byte: int | None = None
    """The highest value of an image that is kept as uint8."""
    masked: bool = False
    """Whether a flag for each choice follows the observation, and counts in its size."""

    @property
    def mask_size(self) -> int:
        return sum(self.choices) if self.masked and self.choices else 0

    @property
    def inputs(self) -> int:
        return self.observation_size - self.mask_size

    @property
    def observation_shape(self) -> tuple[int, ...]:
        return self.layout or (self.inputs,)

    @property
    def outputs(self) -> int:
        return sum(self.choices) if self.choices else self.action_size


class Step(NamedTuple):
    """The outcome of one action in every copy. The tensors are valid until the next call."""

    observation: Tensor
    """float32 or uint8 [run, copy, feature]: what to act on next, after any reset."""
    reached: Tensor
    """The same: the observation that the action led to, before any reset."""
    reward: Tensor
    """float64 [run, copy]"""
    terminated: Tensor
    """bool [run, copy]"""
    truncated: Tensor
    """bool [run, copy]"""


class BatchedEnv(Protocol):
    """Copies of one environment for every run of a population.

    A copy's numbers depend on its own key and actions alone, never on its neighbours or its position.
    """

    shape: EnvShape

    def reset(self) -> Tensor:
        """Start a new episode in every copy. Returns float32 [run, copy, feature]."""

    def step(self, action: Tensor, active: Tensor | None = None) -> Step:
        """Act in every copy, and start a new episode wherever one ends.

        `action` is [run, copy, action]: int64 counted from 0 if discrete, else float32, which may lie
        outside the space and is clipped to it here. Copies where `active` (bool [run, copy]) is False are
        idle until the next `reset`: their outcome is finite but meaningless, and how long they idled has
        no effect on any later episode.
        """

    def take_tallies(self) -> dict[str, Tensor]:
        """By metric, float64 [run, 2]: the sum and the count of what `info` has held since the last call."""

    def state(self) -> dict[str, Tensor] | None:
        """All that `restore` needs, each tensor with a leading run axis; None if it cannot be saved."""

    def restore(self, state: dict[str, Tensor]) -> None:
        """Continue, to the bit, from rows of `state` that may come from different populations."""

    def close(self) -> None: ...
