"""That the methods learn, against known optima wherever there is one."""

import gymnasium
import numpy as np
import pytest
import torch
from lab import METHODS, final, label, series, specs, train
from scipy.stats import trim_mean
from torch.autograd.functional import jacobian

from trpo_lab.core.models.policy import policy_for
from trpo_lab.core.normalization import Scaler
from trpo_lab.core.numerics.exact_evaluation import Evaluation, Table
from trpo_lab.envs.interface import EnvShape
from trpo_lab.envs.tabular import tabular_model


def iqm(overrides, seeds):
    return trim_mean([final(history) for history in train(specs(overrides, range(seeds)))], 0.25)


def marked(method):
    """Whole episodes take several times as long."""
    is_slower = method.get("advantage") == "returns" or "recipe" in method
    return pytest.param(method, marks=[pytest.mark.more] if is_slower else [], id=label(method))


@pytest.mark.parametrize("method", [marked(method) for method in METHODS])
@pytest.mark.more
def test_every_method_learns_cartpole(method):
    """A random policy scores about 22. With a critic, less than half the preset's budget is enough."""
    has_critic = specs(method)[0].settings.critic
    # A third of this method's seeds end under 200, and which ones depends on the processor.
    seeds = 16 if method == {"variant": "pg", "advantage": "returns"} else 4
    assert iqm({**method, "steps": 40_000} if has_critic else method, seeds) > 200


@pytest.mark.more
@pytest.mark.parametrize("variant", ["trpo", "clip", "penalty"])
def test_the_main_variants_learn_pendulum(variant):
    """A random policy scores about -1,200."""
    assert iqm({"variant": variant, "env": "Pendulum-v1"}, 2) > -400


@pytest.mark.more
@pytest.mark.parametrize("variant", ["clip", "penalty", "pg", "ppo"])
def test_the_first_order_variants_learn_frozen_lake(variant):
    """A random policy scores about 0.01, and the best one 0.74. About one seed in ten ends near 0.1."""
    assert iqm({"variant": variant, "env": "FrozenLake-v1", "eval.episodes": 100}, 8) > 0.5


def test_a_tuple_observation_task_is_learned_with_no_preset():
    assert iqm({"env": "toy_envs:Match-v0", "steps": 12_000}, 1) == 10


@pytest.mark.slow
@pytest.mark.parametrize(("env", "score"), [("LunarLander-v3", 200), ("Hopper-v5", 2000)])
def test_harder_tasks_are_learned(env, score):
    assert iqm({"env": env}, 4) > score


def test_a_linear_policy_comes_within_five_percent_of_the_optimum_on_point():
    """An action moves both coordinates, so their difference stays: at best -σ² a step is lost to it."""
    for history in train(specs({"env": "Point-v0", "env.kwargs.start_std": 1.0}, range(3))):
        policy = {name: tensor.double().numpy() for name, tensor in history[-1].policy.items()}
        gain = policy["theta"][:2] * policy["scale"]
        bias = policy["theta"][2] - gain @ policy["mean"]
        closed_loop, mean, covariance, expected = np.eye(2) + gain, np.zeros(2), np.eye(2), 0.0
        for _ in range(100):
            mean, covariance = closed_loop @ mean + bias, closed_loop @ covariance @ closed_loop.T
            expected -= mean @ mean + np.trace(covariance)
        assert -105 < expected <= -100


def lake_backup(value, gamma):
    """[state, action]: one Bellman backup on Gymnasium's own table."""
    table = gymnasium.make("FrozenLake-v1").unwrapped.P
    moves, reward = np.zeros((16, 4, 16)), np.zeros((16, 4))
    for state, action in np.ndindex(16, 4):
        for chance, reached, paid, ended in table[state][action]:
            moves[state, action, reached] += chance * (not ended)
            reward[state, action] += chance * paid
    return torch.tensor(reward) + gamma * torch.tensor(moves) @ value


def lake_value(improve, gamma, sweeps):
    value = torch.zeros(16, dtype=torch.float64)
    paid, moves = lake_backup(value, gamma), jacobian(lambda v: lake_backup(v, gamma), value, vectorize=True)
    for _ in range(sweeps):
        value = improve(paid + moves @ value)
    return value[0]


def test_the_exact_surrogate_has_the_true_gradient():
    logits = torch.randn(16, 4, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    table, gamma = Table.of(tabular_model("FrozenLake-v1", {})), torch.tensor([0.9], dtype=torch.float64)
    exact = Evaluation(table, logits.softmax(1)[None], gamma)

    def true_objective(logits):
        return lake_value(lambda q: (logits.softmax(1) * q).sum(1), 0.9, 300)

    assert exact.objective.item() == pytest.approx(true_objective(logits).item())
    surrogate_slope = jacobian(lambda x: exact.surrogate_gain(x.softmax(1)[None])[0], logits)
    assert surrogate_slope.norm() > 1e-4
    torch.testing.assert_close(surrogate_slope, jacobian(true_objective, logits), rtol=1e-7, atol=1e-12)


@pytest.mark.more
def test_training_comes_near_the_optimal_value_on_frozen_lake():
    """One seed in eight ends on a path worth 0.82 of the best, which a few seeds would not average out."""
    population = specs({"env": "FrozenLake-v1"}, range(16))
    gamma, values = population[0].settings.gamma, []
    for history in train(population):
        saved = history[-1].policy
        features = Scaler(*(saved[name][None, None] for name in Scaler._fields))(torch.eye(16)[None])
        act = policy_for(EnvShape(16, 1, (4,), 100), population[0].settings.policy).actor(
            saved["theta"][None]
        )
        actions = act(features, None)[0].T
        values.append(lake_value(lambda q, actions=actions: q.gather(1, actions)[:, 0], gamma, 2000))
    assert np.mean(values) > 0.95 * lake_value(lambda q: q.amax(1), gamma, 2000)


@pytest.mark.more
def test_the_probes_three_gains_share_a_scale():
    """Close in, the exact surrogate is the truth. The sampled one is too, for a batch large enough."""
    easy = {"env": "FrozenLake-v1", "env.kwargs.is_slippery": False, "policy.hidden": [], "gamma": 0.9}
    large = {"rollout.envs": 500, "rollout.steps": 400, "steps": 400_000, "critic.minibatch": 50_000}
    # The first batch seldom finds the goal, so one seed's sampled gain is off by a quarter or so.
    histories = train(specs({**easy, **large, "advantage": "baseline", "probe": "trust"}, range(6)))
    true, exact, sampled = (
        np.mean([series(history, f"trust/{name}/x0.01") for history in histories], axis=0)
        for name in ("true", "exact", "sampled")
    )
    assert len(true) == 2
    assert exact == pytest.approx(true, rel=0.1)
    assert sampled == pytest.approx(exact, rel=0.25)
