"""Step one, approximate: experience, and the advantages that make it a surrogate's batch."""

import torch
from torch import Tensor

from trpo_lab.core import advantages, rollout
from trpo_lab.core.models.critic import explained_variance
from trpo_lab.core.models.memory import memory_columns
from trpo_lab.core.normalization import Scaler, inverse_deviation, moments
from trpo_lab.core.population import Metrics, Population
from trpo_lab.core.rollout import Experience
from trpo_lab.core.surrogate import Batch


def collect(population: Population, scaler: Scaler) -> tuple[Experience, Tensor]:
    """The experience, and the features [run, sample, feature] that the policy acted on."""
    policy, state, env, sizes = (
        population.policy,
        population.state,
        population.env,
        population.settings.rollout,
    )
    steps, first = sizes.steps or env.shape.max_steps, state.rollout.get("policy_state")
    assert steps is not None
    noise = policy.noise(state.theta, population.streams, steps, sizes.envs)
    actor = policy.actor(state.theta, first)
    states: list[Tensor] = []
    actor.states = states
    if sizes.steps:
        experience = rollout.collect_steps(env, actor, scaler, noise, state.rollout)
    else:
        experience = rollout.collect_episodes(env, actor, scaler, noise)
    features = scaler(experience.observation.flatten(1, 2))
    if not states:
        return experience, features
    if sizes.steps:
        state.rollout["policy_state"] = actor.state
    after = rollout.padded(torch.stack(states, 2), experience.valid[:, :, : len(states)], steps)
    memory = memory_columns(torch.zeros_like(states[0]) if first is None else first, after, experience.ended)
    return experience, torch.cat(
        [features[..., : env.shape.inputs], memory, features[..., env.shape.inputs :]], 2
    )


def estimate_advantages(
    population: Population, experience: Experience, features: Tensor, scaler: Scaler
) -> tuple[Batch, Tensor, Metrics]:
    """The batch, its advantages in the units of the raw reward, and metrics. Fits the critic on the way."""
    state, critic, normalize = population.state, population.critic, population.settings.normalize
    gamma, metrics = population.per_run(lambda run: run.gamma), {}
    valid = experience.valid.flatten(1)
    weight = valid / valid.sum(1, keepdim=True)
    scale = torch.ones(len(gamma), dtype=torch.float64)
    if normalize.rewards:
        scale = advantages.reward_scale(experience, gamma, state.rewards)
    reward = (experience.reward * scale[:, None, None]).float()
    if normalize.reward_limit:
        limit = population.per_run(lambda run: run.normalize.reward_limit)[:, None, None]
        reward = reward.clamp(-limit, limit)
    if critic is None:
        advantage = advantages.discounted_returns(reward, experience.ended, gamma).flatten(1)
    else:
        seen = critic.appraise(state.critic, features, experience, scaler)
        trace = population.per_run(lambda run: run.gae_lambda)
        advantage = advantages.generalised_advantages(
            reward, seen.value, seen.next_value, experience, gamma, trace
        )
        advantage, value = advantage.flatten(1), seen.value.flatten(1)
        metrics["critic/explained_variance"] = explained_variance(value, value + advantage, weight)
        share = population.annealed(lambda run: run.critic.lr_final_fraction if run.critic else 1)
        state.critic = critic.fit(state.critic, seen, value + advantage, population.streams, share)
    raw = advantage / scale[:, None]
    if normalize.advantages:
        mean, variance = moments(advantage, weight)
        advantage = (advantage - mean[:, None]) * inverse_deviation(variance)[:, None]
    return Batch(features, experience.action.flatten(1, 2).mT.contiguous(), advantage, weight), raw, metrics
