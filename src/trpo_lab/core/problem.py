"""What an update is given, what it proposes, and the check that every proposal meets."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum

import torch
from torch import Tensor

from trpo_lab.core.kernels import choose
from trpo_lab.core.numerics.optimizers import OPTIMIZERS, keep_only, limit_norm
from trpo_lab.core.numerics.run_tensors import Tensors
from trpo_lab.core.regions import KLRegion, L2Ball, Region
from trpo_lab.core.streams import Streams
from trpo_lab.core.surrogate import Point, Surrogate


class Rejection(IntEnum):
    """Why an update was not kept; logged as `update/rejection`."""

    NO_STEP = 1
    BAD_CURVATURE = 2
    NOT_FINITE = 3
    OUTSIDE = 4
    NO_GAIN = 5


@dataclass
class Problem:
    surrogate: Surrogate
    streams: Streams
    memory: Tensors
    """Tensors [run, ...] that the update keeps between iterations. They are saved in checkpoints."""
    max_grad_norm: Tensor | None = field(default=None, kw_only=True)

    def optimizer_step(self, optimizer: str, gradient: Tensor, lr: Tensor) -> Tensor:
        return OPTIMIZERS[optimizer](self.optimizer_state, limit_norm(gradient, self.max_grad_norm), lr)

    @property
    def optimizer_state(self) -> Tensors:
        state: Tensors = self.memory.setdefault("optimizer", {})
        return state


@dataclass
class ConstrainedProblem(Problem):
    region: Region
    radius: Tensor

    def is_inside(self, point: Point) -> Tensor:
        return self.region.distance(point) <= self.radius

    def bring_inside(self, theta: Tensor) -> tuple[Point, Tensor]:
        """The point at `theta`, scaled back where it lies outside, and which runs those were."""
        return self.region.bring_inside(self.surrogate.at(theta), self.radius)


@dataclass
class Proposal:
    point: Point
    bound: Tensor | None = None
    """[run]: whether the region, and not the step size, limited the update."""
    metrics: dict[str, Tensor] = field(default_factory=dict)
    """The method's own, each [run]."""
    bad_curvature: Tensor | None = None


type Update = Callable[..., Proposal]


def maximise(problem: Problem, update: Update, keywords: Tensors) -> tuple[Tensor, dict[str, Tensor]]:
    """The new θ and the update's metrics. With a region, θ moves only if D ≤ Δ and L rose."""
    start, optimizer_before = problem.surrogate.start, dict(problem.optimizer_state)
    entropy = start.entropy
    proposal = update(problem, **keywords)
    point = proposal.point
    # With no region nothing is checked, so the pass that measures the step is not the method's cost.
    passes = problem.surrogate.passes.clone()
    rejection = torch.zeros(len(entropy))
    if isinstance(problem, ConstrainedProblem):
        rejection = _rejection(problem, proposal)
        passes = problem.surrogate.passes
    accepted = rejection == 0
    keep_only(accepted, problem.optimizer_state, optimizer_before)
    moved = {"update/kl": point.kl, "update/l2": point.l2, "update/surrogate_gain": point.gain}
    if isinstance(problem, ConstrainedProblem):
        distance = problem.region.distance(point)
        moved["update/distance_over_delta"] = distance / problem.radius
        if type(problem.region) not in (KLRegion, L2Ball):
            moved["update/distance"] = distance
    metrics = {name: torch.where(accepted, value, 0.0) for name, value in moved.items()}
    metrics |= {
        "update/accepted": accepted,
        "update/rejection": rejection.masked_fill(accepted, torch.nan),
        "update/passes": passes,
        "policy/entropy": entropy,
    }
    if proposal.bound is not None:
        metrics["update/bound"] = proposal.bound
    return choose(accepted, point.theta, start.theta), metrics | proposal.metrics


def _rejection(problem: ConstrainedProblem, proposal: Proposal) -> Tensor:
    point = proposal.point
    faults = {
        Rejection.NO_GAIN: ~(point.gain > 0),
        Rejection.OUTSIDE: ~problem.is_inside(point),
        Rejection.NOT_FINITE: ~(point.l2 + point.kl + point.gain).isfinite(),
        Rejection.NO_STEP: point.l2 == 0,
        Rejection.BAD_CURVATURE: proposal.bad_curvature,
    }
    rejection = torch.zeros(len(point.theta))
    for reason, found in faults.items():  # the last that applies is the most specific
        if found is not None:
            rejection.masked_fill_(found, reason)
    return rejection
