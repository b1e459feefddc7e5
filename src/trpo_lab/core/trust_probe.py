"""`probe=trust`: on a tabular task, the true and the predicted gain along each update."""

import functools

import torch
from torch import Tensor

from trpo_lab.config.schema import PROBED_MULTIPLES, Env
from trpo_lab.core.kernels import dot, exp, expm1, log, total
from trpo_lab.core.normalization import Scaler
from trpo_lab.core.numerics.exact_evaluation import Evaluation, Table
from trpo_lab.core.population import Metrics, Population
from trpo_lab.core.regions import Region
from trpo_lab.core.rollout import Experience
from trpo_lab.core.surrogate import Batch, Point, Surrogate
from trpo_lab.envs.tabular import tabular_model

_SEARCH_STEPS = 14
_TOLERANCE = 0.01


def trust(
    population: Population,
    theta: Tensor,
    batch: Batch,
    advantage: Tensor,
    experience: Experience,
    logged: Metrics,
) -> Metrics:
    """Three gains in the discounted return, at each multiple of Δ along the step from `theta`."""
    settings, policy = population.settings, population.policy
    table = _table(settings.env.model_dump_json())
    gamma = population.per_run(lambda run: run.gamma).double()
    states = torch.eye(len(table.start)).expand(len(theta), -1, -1)
    features = Scaler(**population.state.scaler)(states)

    def probabilities(theta: Tensor) -> Tensor:
        log_p: Tensor = policy.distribution(theta, policy.forward(theta, features)).log_p
        nearly = exp(log_p.double().mT)
        return nearly / total(nearly, keepdim=True)

    age = _ages(experience, population.state.probe).flatten(1)
    episodes = ((age == 0) & (batch.weight > 0)).sum(1, keepdim=True)
    pull = exp(age * log(gamma)[:, None]) * advantage * (batch.weight > 0) / episodes
    before, surrogate = Evaluation(table, probabilities(theta), gamma), Surrogate(policy, theta, batch)
    region = population.parts["region"].code(**population.parts["region"].keywords)
    step = population.state.theta - theta
    metrics: Metrics = {}
    for multiple in PROBED_MULTIPLES:
        point, found = _point_at(surrogate, region, step, multiple * logged["update/delta"].float())
        # A point that was not found may be NaN, which a linear solve would refuse.
        moved = probabilities(point.theta).nan_to_num(0.0)
        gains = {
            "true": Evaluation(table, moved, gamma).objective - before.objective,
            "exact": before.surrogate_gain(moved),
            "sampled": dot(expm1(point.log_ratio).double(), pull),
        }
        metrics |= {
            f"trust/{name}/x{multiple}": gain.masked_fill(~found, torch.nan) for name, gain in gains.items()
        }
    return metrics


@functools.cache
def _table(env_json: str) -> Table:
    env = Env.model_validate_json(env_json)
    return Table.of(tabular_model(env.id, env.arguments))


def _ages(experience: Experience, carried: dict[str, Tensor]) -> Tensor:
    """[run, copy, step]: each step's place in its episode."""
    ended = experience.ended
    following = torch.arange(1, ended.shape[2] + 1)
    began = -carried.get("age", torch.zeros_like(ended[..., :1], dtype=torch.int64))
    next_age = following - torch.where(ended, following, began).cummax(2).values
    carried["age"] = next_age[..., -1:] * experience.valid[..., -1:]
    return torch.cat([-began, next_age[..., :-1]], 2)


def _point_at(surrogate: Surrogate, region: Region, step: Tensor, distance: Tensor) -> tuple[Point, Tensor]:
    """The point along `step` at `distance`, by bisection on its log length; and whether it was found."""
    low, high = torch.full_like(distance, -10.0), torch.full_like(distance, 14.0)
    for _ in range(_SEARCH_STEPS):
        middle = (low + high) / 2
        point = surrogate.at(surrogate.start.theta + exp(middle)[:, None] * step)
        short = region.distance(point) < distance
        low, high = torch.where(short, middle, low), torch.where(short, high, middle)
    return point, (region.distance(point) / distance - 1).abs() < _TOLERANCE
