"""What a program supplies. Time limits, resets, randomness and saving are `ProgramEnv`'s job."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import Any, ClassVar

type Array = Any
"""A NumPy array or a torch tensor."""

type Library = Any
"""The module `numpy` or `torch`. Programs keep to the calls that the two share."""


@dataclass
class Program(ABC):
    """An environment's dynamics. A subclass's fields are the Gymnasium kwargs that it implements.

    States are float64 [variable, copy]. Every operation works on each copy separately, which is what keeps a
    copy's bits independent of its neighbours.
    """

    xp: Library

    max_steps: ClassVar[int]
    on_device: ClassVar[bool] = True
    """Whether `xp` may be torch."""
    choices: ClassVar[tuple[int, ...] | None] = None
    action_limit: ClassVar[float] = math.inf
    """Continuous actions are clipped to plus or minus this."""
    step_draws: ClassVar[int] = 0
    """Uniform numbers that a step consumes."""

    def __post_init__(self) -> None:
        self.sizes = self.prepare()

    @classmethod
    def implements(cls, kwargs: dict[str, Any]) -> bool:
        """Whether these kwargs ask for nothing but what the program does."""
        return kwargs.keys() <= {field.name for field in fields(cls)} - {"xp"}

    @abstractmethod
    def prepare(self) -> Sizes:
        """Build any tables, and say how large the arrays are."""

    @abstractmethod
    def start(self, state: Array, uniform: Array) -> None:
        """Fill the zeroed `state` with an episode's first, given `uniform` [draw, copy] in [0, 1)."""

    @abstractmethod
    def step(self, state: Array, action: Array, uniform: Array) -> tuple[Array, Array]:
        """Advance `state` in place, given `action` float64 [action, copy] inside the space.

        Returns the reward and whether the episode terminated, each [copy] or one value for all.
        """

    def observe(self, state: Array, features: Array) -> None:
        """Fill `features`, float32 [feature, copy]."""
        features[:] = state


@dataclass(frozen=True)
class Sizes:
    state: int
    observation: int
    start_draws: int
    """Uniform numbers that a reset consumes."""
    action: int = 1


def centred(uniform: Array, radius: float) -> Array:
    """Uniform numbers in [−radius, radius)."""
    return uniform * (2 * radius) - radius


def normal(xp: Library, uniform: Array) -> Array:
    """Standard normal numbers [draw, copy] from twice as many uniform ones, by the Box-Muller transform."""
    half = len(uniform) // 2
    return xp.sqrt(-2 * xp.log(1 - uniform[:half])) * xp.cos(math.tau * uniform[half:])


def indicator(xp: Library, flag: Array) -> Array:
    """1 where `flag` is set, else 0, in float64. Arithmetic on the flag itself gives float32 in torch."""
    return xp.asarray(flag, dtype=xp.float64)


def wrapped(angle: Array) -> Array:
    """The same angle in [−π, π)."""
    return (angle + math.pi) % math.tau - math.pi
