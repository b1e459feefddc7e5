"""One iteration of a trust-region method, for every run of a population at once."""

from typing import NamedTuple

import torch
from torch import Tensor

from trpo_lab.core.approximation import collect, estimate_advantages
from trpo_lab.core.maximisation import maximise_surrogate
from trpo_lab.core.normalization import absorb
from trpo_lab.core.population import Metrics, Population
from trpo_lab.core.rollout import episode_returns, means_of


class Outcome(NamedTuple):
    metrics: Metrics
    steps: Tensor
    """[run]: the environment steps taken."""
    finite: Tensor
    """[run]: False where the run has diverged."""


def iterate(population: Population) -> Outcome:
    state, theta = population.state, population.state.theta
    scaler = population.freeze_observation_statistics()

    # 1. Approximate: play the present policy, and weigh each action by its advantage.
    experience, features = collect(population, scaler)
    batch, raw_advantage, metrics = estimate_advantages(population, experience, features, scaler)
    metrics = {"train/return": episode_returns(experience, state.rollout)} | metrics
    metrics |= means_of("train", [population.env.take_tallies()])

    # 2. Maximise that surrogate inside the region.
    state.theta, state.update, update_metrics = maximise_surrogate(population, batch)
    metrics |= update_metrics

    if probe := population.parts.get("probe"):
        metrics |= probe.code(population, theta, batch, raw_advantage, experience, metrics)
    if population.settings.normalize.observations:
        absorb(state.observations, experience.observation.flatten(1, 2), experience.valid.flatten(1))
    vital = [
        state.theta,
        state.critic.get("weights", state.theta),
        batch.advantage,
        batch.features,
        batch.action,
    ]
    finite = torch.stack([tensor.isfinite().flatten(1).all(1) for tensor in vital]).all(0)
    return Outcome(metrics, experience.valid.sum((1, 2)), finite)
