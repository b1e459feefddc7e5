import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from trpo_lab.config import schema
from trpo_lab.core.advantages import discounted_returns, generalised_advantages, reward_scale
from trpo_lab.core.models.critic import Critic
from trpo_lab.core.normalization import Scaler, absorb
from trpo_lab.core.rollout import Experience, episode_returns
from trpo_lab.envs.interface import EnvShape

SHAPE = (2, 3, 12)


def random_experience(seed):
    """Episodes end by termination, by the time limit, or by both at once."""
    torch.manual_seed(seed)
    terminated, truncated = torch.rand(2, *SHAPE) < 0.2
    reached, fresh = torch.randn(2, *SHAPE, 4)
    observation = torch.where((terminated | truncated)[..., None], fresh, reached).roll(1, 2)
    reward = torch.randn(SHAPE).double()
    return Experience(
        observation, None, reached, reward, terminated, truncated, torch.ones(SHAPE, dtype=bool)
    )


@given(st.integers(0, 1000), st.floats(0, 1), st.floats(0, 1))
def test_gae_is_the_direct_sum(seed, gamma, trace):
    shape, weights, experience = EnvShape(4, 1, None, None), torch.randn(2, 5), random_experience(seed)
    critic = Critic(shape, [schema.Critic(hidden=(), lr=0.1, epochs=1, minibatch=1)] * 2, 1)
    scaler, features = Scaler.frozen({}, torch.ones(2), shape, 1), experience.observation.flatten(1, 2)
    _, value, next_value = critic.appraise({"weights": weights}, features, experience, scaler)
    settings = torch.tensor([[gamma, 0.9], [trace, 1.0]])
    ours = generalised_advantages(experience.reward.float(), value, next_value, experience, *settings)

    for run, copy, start in np.ndindex(SHAPE):
        (gamma, trace), total = settings[:, run].tolist(), 0.0
        for step in range(start, SHAPE[2]):
            at = (run, copy, step)
            now, after = (
                x[at] @ weights[run, :4] + weights[run, 4]
                for x in (experience.observation, experience.reached)
            )
            bootstrap = 0 if experience.terminated[at] else gamma * after
            total += (gamma * trace) ** (step - start) * float(experience.reward[at] + bootstrap - now)
            if experience.ended[at]:
                break
        assert ours[run, copy, start].item() == pytest.approx(total, abs=1e-4)


def test_returns_are_cut_at_an_episodes_end():
    reward, ended = torch.tensor([[[1.0, 2, 4, 8]]]), torch.tensor([[[False, True, False, False]]])
    assert discounted_returns(reward, ended, torch.tensor([0.5])).tolist() == [[[2, 2, 8, 8]]]


@given(st.integers(0, 1000))
def test_episode_returns_and_reward_scale_carry_over_between_rollouts(seed):
    carried, running, gamma = {}, {}, torch.tensor([0.5, 0.75])
    totals, discounted, seen = np.zeros(SHAPE[:2]), np.zeros(SHAPE[:2]), [[], []]
    for experience in map(random_experience, (seed, seed + 1, seed + 2)):
        finished = [[], []]
        for at in np.ndindex(SHAPE):
            run, copy = at[0], at[:2]
            totals[copy] += experience.reward[at].item()
            discounted[copy] = gamma[run].item() * discounted[copy] + experience.reward[at].item()
            seen[run].append(discounted[copy])
            if experience.ended[at]:
                finished[run].append(totals[copy])
                totals[copy] = discounted[copy] = 0
        assert episode_returns(experience, carried).tolist() == pytest.approx([np.mean(x) for x in finished])
        assert reward_scale(experience, gamma, running).tolist() == pytest.approx(1 / np.std(seen, axis=1))


@given(st.integers(0, 1000), st.lists(st.integers(1, 9), min_size=1, max_size=4))
def test_running_moments_are_those_of_all_valid_values(seed, sizes):
    torch.manual_seed(seed)
    values, valid, running = 1e4 + torch.randn(1, sum(sizes), 3), torch.rand(1, sum(sizes)) < 0.7, {}
    for piece, mask in zip(values.split(sizes, 1), valid.split(sizes, 1), strict=True):
        mask[0, 0] = True
        absorb(running, piece, mask)
    assert_close(running["mean"][0], values[valid].double().mean(0))
    assert_close(running["variance"][0], values[valid].double().var(0, correction=0))


def test_observations_are_standardised_and_clipped_at_ten_deviations():
    scaler = Scaler.frozen(
        {"mean": torch.tensor([[1.0]]), "variance": torch.tensor([[4.0]])},
        torch.tensor([10.0]),
        EnvShape(1, 1, None, None),
        1,
    )
    assert scaler(torch.tensor([[[-99.0], [5.0], [99.0]]])).flatten().tolist() == [-10, 2, 10]
