"""A region: no parameter moves by more than Δ."""

from torch import Tensor

from trpo_lab.core.regions import L2Ball
from trpo_lab.core.surrogate import Point


class Box(L2Ball):
    """It keeps the ball's direction and penalty, and scales a step back until it fits the box."""

    def distance(self, point: Point) -> Tensor:
        return point.step.abs().amax(1)
