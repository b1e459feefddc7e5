"""Step one, approximate: experience, and the advantages that make it a surrogate's batch."""

import torch
from torch import Tensor

from trpo_lab.core import advantages, rollout
from trpo_lab.core.models.critic import explained_variance
from trpo_lab.core.normalization import Scaler, inverse_deviation, moments
from trpo_lab.core.population import Metrics, Population
from trpo_lab.core.rollout import Experience
from trpo_lab.core.streams import Purpose
from trpo_lab.core.surrogate import Batch


def collect(population: Population, scaler: Scaler) -> Experience:
    policy, state, env, sizes = (
        population.policy,
        population.state,
        population.env,
        population.settings.rollout,
    )
    steps = sizes.steps or env.shape.max_steps
    assert steps is not None
    noise = policy.noise(state.theta, population.streams.generators(Purpose.ACTIONS), steps, sizes.envs)
    if sizes.steps:
        return rollout.collect_steps(env, policy.actor(state.theta), scaler, noise, state.rollout)
    return rollout.collect_episodes(env, policy.actor(state.theta), scaler, noise)


def estimate_advantages(
    population: Population, experience: Experience, scaler: Scaler
) -> tuple[Batch, Tensor, Metrics]:
    """The batch, its advantages in the units of the raw reward, and metrics. Fits the critic on the way."""
    state, critic, normalize = population.state, population.critic, population.settings.normalize
    gamma, metrics = population.per_run(lambda run: run.gamma), {}
    features, valid = scaler(experience.observation.flatten(1, 2)), experience.valid.flatten(1)
    weight = valid / valid.sum(1, keepdim=True)
    scale = torch.ones(len(gamma), dtype=torch.float64)
    if normalize.rewards:
        scale = advantages.reward_scale(experience, gamma, state.rewards)
    reward = (experience.reward * scale[:, None, None]).float()
    if critic is None:
        advantage = advantages.discounted_returns(reward, experience.ended, gamma).flatten(1)
    else:
        value = critic.values(state.critic["weights"], features).view_as(reward)
        next_value = critic.next_values(state.critic["weights"], value, experience, scaler)
        trace = population.per_run(lambda run: run.gae_lambda)
        advantage = advantages.generalised_advantages(reward, value, next_value, experience, gamma, trace)
        advantage, value = advantage.flatten(1), value.flatten(1)
        metrics["critic/explained_variance"] = explained_variance(value, value + advantage, weight)
        state.critic = critic.fit(state.critic, features, value + advantage, population.streams)
    raw = advantage / scale[:, None]
    if normalize.advantages:
        mean, variance = moments(advantage, weight)
        advantage = (advantage - mean[:, None]) * inverse_deviation(variance)[:, None]
    return Batch(features, experience.action.flatten(1, 2).mT.contiguous(), advantage, weight), raw, metrics
