"""Trust regions: the sets D(θ₀, θ) ≤ Δ."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import torch
from torch import Tensor

from trpo_lab.core.kernels import choose, dot, sqrt
from trpo_lab.core.numerics.conjugate_gradient import conjugate_gradient
from trpo_lab.core.surrogate import Point, Surrogate

JUST_INSIDE = 1 - 1e-4
"""A step aimed at the very edge would round to outside it half the time."""
_MOST_SHRINKS = 30


class Direction(NamedTuple):
    vector: Tensor
    """[run, parameter]: H⁻¹g, where the region's cost is about ½ sᵀHs for a small step s."""
    curvature: Tensor
    """[run]: vectorᵀ H vector"""
    metrics: dict[str, Tensor]


class Region(ABC):
    """A region is a distance, and a `cost`: the form of the distance that is quadratic near θ₀."""

    @abstractmethod
    def distance(self, point: Point) -> Tensor: ...

    @abstractmethod
    def cost(self, distance: Tensor) -> Tensor: ...

    @abstractmethod
    def penalised_gradient(self, point: Point, weight: Tensor) -> Tensor:
        """∇(L − weight · cost)"""

    @abstractmethod
    def natural_direction(self, surrogate: Surrogate, gradient: Tensor, **solver: Any) -> Direction: ...

    def bring_inside(self, point: Point, radius: Tensor) -> tuple[Point, Tensor]:
        """Scale the step toward θ₀ until D ≤ Δ. Also returns which runs were outside."""
        surrogate, step, scale = point.surrogate, point.step, torch.ones_like(radius)
        was_outside = outside = ~(self.distance(point) <= radius)
        for _ in range(_MOST_SHRINKS):
            if not outside.any():
                break
            scale = scale * self._shrink(self.distance(point), radius)
            point = surrogate.at(choose(outside, surrogate.start.theta + scale[:, None] * step, point.theta))
            outside = ~(self.distance(point) <= radius)
        return point, was_outside

    def _shrink(self, distance: Tensor, radius: Tensor) -> Tensor:
        """The factor that would bring a step just inside, were the cost quadratic."""
        return JUST_INSIDE * sqrt(self.cost(radius) / self.cost(distance)).nan_to_num(0.0)


class KLRegion(Region):
    """D = mean KL(π₀ ‖ π_θ). Scaling back is a retraction: it finds a point inside, not the nearest one."""

    def distance(self, point: Point) -> Tensor:
        return point.kl

    def cost(self, distance: Tensor) -> Tensor:
        return distance

    def penalised_gradient(self, point: Point, weight: Tensor) -> Tensor:
        return point.gradient(kl_weight=weight)

    def natural_direction(self, surrogate: Surrogate, gradient: Tensor, **solver: Any) -> Direction:
        fisher, damping = surrogate.fisher(solver["fisher_fraction"]), solver["damping"][:, None]
        vector, residual = conjugate_gradient(lambda v: fisher(v) + damping * v, gradient, solver["cg_steps"])
        relative = sqrt(dot(residual, residual) / dot(gradient, gradient))
        return Direction(vector, dot(vector, gradient - residual), {"solver/residual": relative})

    def _shrink(self, distance: Tensor, radius: Tensor) -> Tensor:
        # The KL is not quite quadratic, so aim up to 2% short. Far out it may even overflow.
        factor = super()._shrink(distance, radius)
        return (factor * sqrt(factor).clamp(min=0.98)).clamp(min=0.05)


class L2Ball(Region):
    """D = ‖θ − θ₀‖₂. Scaling back is the exact projection."""

    def distance(self, point: Point) -> Tensor:
        return point.l2

    def cost(self, distance: Tensor) -> Tensor:
        return distance * distance

    def penalised_gradient(self, point: Point, weight: Tensor) -> Tensor:
        return point.gradient() - 2 * weight[:, None] * point.step

    def natural_direction(self, surrogate: Surrogate, gradient: Tensor, **solver: Any) -> Direction:
        return Direction(gradient / 2, dot(gradient, gradient) / 2, {})
