import math

import numpy as np
import pytest
import torch
from lab import bits, final, series, specs, train
from toy_envs import ACTION_SPACES

from trpo_lab.core import schedules
from trpo_lab.core.schedules import Progress

SMALL = {"rollout.envs": 2, "rollout.steps": 10, "steps": 100, "eval.episodes": 2}
COUNTER = {**SMALL, "env": "toy_envs:Counter-v0", "normalize.observations": False}


def test_the_update_sees_the_features_that_the_policy_acted_on(surrogates):
    """So the first ratio is 1. With no noise to speak of, an action is the mean that it was drawn about."""
    train(specs({**SMALL, "env": "Pendulum-v1", "policy.log_std": -20.0, "variant": "pg", "lr": 0.1}))
    assert len(surrogates) == 5
    for surrogate in surrogates:
        torch.testing.assert_close(surrogate.start.distribution.mean, surrogate.batch.action)
    assert surrogates[-1].batch.action.abs().max() > 0.01


def test_no_reset_step_or_reused_array_enters_the_batch(surrogates):
    (history,) = train(specs(COUNTER))
    seen = torch.cat([surrogate.batch.features.view(2, 10) for surrogate in surrogates], 1)
    assert seen.tolist() == [[step % 3 for step in range(50)]] * 2
    assert [each.step for each in history] == [20, 40, 60, 80, 100]
    assert series(history, "train/return") == [1 + 2 + 3] * 5


def test_an_iteration_in_which_no_episode_ends_has_no_return():
    (history,) = train(specs({**COUNTER, "env.kwargs.length": 25}))
    assert [each.metrics.get("train/return") for each in history] == [None, None, 325, None, 325]


def test_returns_are_whole_discounted_episodes(surrogates):
    plain = {"normalize.rewards": False, "normalize.advantages": False, "env.kwargs.max_episode_steps": 5}
    (history,) = train(specs({**COUNTER, **plain, "advantage": "returns", "gamma": 0.5, "steps": 12}))
    batch = surrogates[0].batch
    assert batch.advantage.view(2, 5).tolist() == [[2.75, 3.5, 3, 0, 0]] * 2
    assert (batch.weight.view(2, 5) * 6).tolist() == [[1, 1, 1, 0, 0]] * 2
    assert [each.step for each in history] == [6, 12]
    assert series(history, "critic/explained_variance") == []


def test_baseline_is_gae_with_a_trace_of_one():
    baseline, gae = (
        train(specs({**SMALL, **x}))[0] for x in ({"advantage": "baseline"}, {"gae_lambda": 1.0})
    )
    assert bits(baseline) == bits(gae)


def test_evaluation_does_not_change_training():
    plain, watched = (train(specs({**SMALL, **x}))[0] for x in ({}, {"eval.every": 40, "eval.episodes": 7}))
    assert [each.step for each in watched if "eval/return" in each.metrics] == [40, 80, 100]
    for iteration in (*plain, *watched):
        iteration.metrics.pop("eval/return", None)
    assert bits(plain) == bits(watched)


def test_evaluation_does_not_favour_short_episodes():
    """Episodes of two steps and of ten are equally likely, and a step pays 1."""
    overrides = {**SMALL, "env": "hazards:TwoLengths-v0", "eval.episodes": 400}
    assert final(train(specs(overrides))[0]) == pytest.approx(6, abs=3 * 4 / math.sqrt(400))


def test_an_episode_with_no_end_is_cut_at_the_evaluation_cap():
    assert final(train(specs({**COUNTER, "env.kwargs.length": -1, "eval.max_steps": 4}))[0]) == 1 + 2 + 3 + 4


@pytest.mark.parametrize("actions", sorted(ACTION_SPACES.keys() - {"dict"}))
def test_every_action_is_in_its_space(actions):
    """The environment raises on any other."""
    overrides = {**SMALL, "env": "toy_envs:Spaces-v0", "env.kwargs.actions": actions, "policy.log_std": 3.0}
    assert train(specs({**overrides, "env.kwargs.observations": "nested"}))[0][-1].status == "finished"


@pytest.mark.parametrize(
    ("schedule", "shares"),
    [
        ("constant", [1, 1, 1, 1]),
        ("linear", [1, 0.775, 0.55, 0.325]),
        ("cosine", [1, 0.55 + 0.45 / math.sqrt(2), 0.55, 0.55 - 0.45 / math.sqrt(2)]),
        ("exponential", [1, 0.1**0.25, 0.1**0.5, 0.1**0.75]),
    ],
)
def test_delta_follows_its_schedule(schedule, shares):
    overrides = {**SMALL, "steps": 80, "schedule": schedule, "schedule.final_fraction": 0.1, "delta": 0.5}
    assert series(train(specs(overrides))[0], "update/delta") == pytest.approx(0.5 * np.array(shares))


def test_adaptive_shrinks_only_when_the_return_stops_rising():
    progress, shares = Progress(budget=100), []
    for mean_return in [1, 2, 2, None, 1, None, None, 3, 0, 0, 0, 0]:
        progress.advance(1, mean_return)
        progress.share = schedules.adaptive(progress, final_fraction=0.2, patience=2, factor=0.5)
        shares.append(progress.share)
    assert shares == [1, 1, 1, 1, 0.5, 0.5, 0.5, 0.5, 0.5, 0.25, 0.25, 0.2]


def test_the_stop_rule_ends_a_run_whose_return_is_flat():
    (history,) = train(specs({**COUNTER, "steps": 1000, "stop.patience": 3}))
    assert (len(history), history[-1].status, final(history)) == (4, "finished", 6)


@pytest.mark.parametrize(
    ("overrides", "passes"),
    [
        ({"variant": "pg"}, 2),
        ({"variant": "ppo", "variant.epochs": 3}, 1 + 2 * 3),
        ({"solver": "projected", "constraint": "l2", "solver.steps": 4}, 2 * 4 + 1),
        ({"solver.cg_steps": 6, "solver.fisher_fraction": 0.5, "solver.backtracks": 0}, 2 + 6 + 1),
    ],
)
def test_network_passes_are_counted(overrides, passes):
    assert train(specs({**SMALL, **overrides}))[0][-1].metrics["total/passes_per_update"] == passes
