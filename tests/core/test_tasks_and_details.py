"""Masks, wrappers, `info`, and the code-level details."""

import math

import numpy as np
import pytest
import torch
from lab import METHODS, bits, final, label, planner, series, specs, train

from trpo_lab.config.schema import Policy
from trpo_lab.core.models.choice import model_for
from trpo_lab.core.models.critic import clipped_error
from trpo_lab.envs.interface import EnvShape
from trpo_lab.errors import UserError
from trpo_lab.execution.saved_policy import SavedPolicy

SMALL = {"steps": 240, "rollout.envs": 3, "rollout.steps": 20, "eval.episodes": 2, "policy.hidden": [6]}
STRICT = SMALL | {"env": "own_parts:Strict-v0"}


@pytest.mark.parametrize(
    "method", [*METHODS, {"policy.model": "gru"}, {"env.kwargs.by": "method"}], ids=label
)
@pytest.mark.more
def test_a_task_that_raises_on_an_illegal_action_trains_to_the_end(method):
    (history,) = train(specs(STRICT | method))
    assert history[-1].status == "finished"
    # Two of four choices and one of two are allowed, and a new policy likes them equally.
    assert series(history, "policy/entropy")[0] == pytest.approx(math.log(2), abs=1e-3)


@torch.inference_mode()
def test_the_kl_is_that_of_the_allowed_choices(surrogates):
    train(specs(STRICT))
    surrogate = surrogates[-1]
    point = surrogate.at(surrogate.start.theta + 0.3 * torch.arange(surrogate.policy.size).sin())
    allowed = surrogate.batch.features[0, :, 1:5] == 1
    old, new = (
        each.forward.model.output[0, :4].T[allowed].view(-1, 2).softmax(1)
        for each in (surrogate.start, point)
    )
    assert point.kl.item() == pytest.approx((old * (old / new).log()).sum(1).mean().item(), rel=1e-3)


def test_a_masked_policy_learns_the_best_allowed_action_and_needs_its_mask():
    (spec,) = specs(STRICT | {"steps": 3000, "gamma": 0.0, "delta": 0.1})
    policy = SavedPolicy(spec.settings, train([spec])[0][-1].policy)
    assert policy([0.5], [1, 0, 1, 0, 0, 1]).tolist() == [2, 1]
    assert policy([0.5], ([1, 0, 0, 1], [1, 0])).tolist() == [3, 0]
    for mask, words in (
        (None, "needs an action mask"),
        ([1, 1], "2 flags, for 6"),
        ([1, 0, 0, 0, 0, 0], "no action"),
    ):
        with pytest.raises(UserError, match=words):
            policy([0.5], mask)


def test_masks_can_be_turned_off():
    with pytest.raises(ValueError, match="an illegal action"):
        train(specs(STRICT | {"policy.masks": False}))


def test_wrappers_apply_in_order_and_drop_the_presets_scale():
    clip = {"target": "gymnasium.wrappers:ClipReward", "min_reward": 0, "max_reward": 2}
    wrappers = [clip, {"target": "gymnasium.wrappers:TimeLimit", "max_episode_steps": 4}]
    task = {"env": "toy_envs:Counter-v0", "env.kwargs.length": 9, "env.wrappers": wrappers}
    assert final(train(specs(SMALL | task))[0]) == 1 + 2 + 2 + 2
    assert planner().plan({"env.wrappers": [clip]}, [0])[0].floor is None


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        ({"env.wrappers": ["gymnasium.wrappers:Nope"]}, "gymnasium.wrappers:Nope cannot be applied"),
        ({"env.wrappers": [{"size": 1}]}, "needs `target"),
        ({"env": "Taxi-v4", "env.info": ["probb"]}, "Did you mean 'prob'"),
    ],
)
def test_refusals(overrides, words):
    with pytest.raises(UserError, match=words):
        specs(overrides)


def test_success_is_always_a_metric_and_other_numbers_on_request():
    task = SMALL | {"env": "own_parts:Cue-v0", "rollout.steps": 12, "eval.episodes": 130}
    plain, asked = (train(specs(task | extra, range(2)))[1] for extra in ({}, {"env.info": ["age"]}))
    assert series(plain, "train/is_success") == series(plain, "train/return")
    assert series(plain, "eval/is_success") == pytest.approx([final(plain)])
    assert series(plain, "train/info/age") == []
    assert {*series(asked, "train/info/age"), *series(asked, "eval/info/age")} == {3.5}


def test_annealing_and_gradient_clipping_set_the_length_of_a_plain_step():
    clipped = {
        "variant": "pg",
        "optimizer": "sgd",
        "lr": 2.0,
        "max_grad_norm": 1e-3,
        "lr_final_fraction": 0.2,
    }
    assert series(train(specs(SMALL | clipped))[0], "update/l2") == pytest.approx(
        [2e-3, 1.6e-3, 1.2e-3, 0.8e-3], rel=1e-2
    )


def test_observations_and_rewards_are_clipped(surrogates):
    limits = {"normalize.observation_limit": 0.5, "normalize.reward_limit": 1.5, "normalize.rewards": False}
    plain = {
        "advantage": "returns",
        "gamma": 0.0,
        "normalize.advantages": False,
        "env.kwargs.max_episode_steps": 3,
    }
    (history,) = train(specs(SMALL | {"env": "toy_envs:Counter-v0"} | limits | plain))
    assert surrogates[-1].batch.advantage[0, :3].tolist() == [1, 1.5, 1.5]
    assert surrogates[-1].batch.features.flatten()[:3].tolist() == pytest.approx([-0.5, 0, 0.5], abs=1e-6)
    assert final(history) == 6


def test_value_clipping_has_autograds_gradient():
    torch.manual_seed(0)
    value, target, before = torch.randn(3, 2, 1, 50)
    clip, value = torch.tensor([0.2, 1.0]), value.requires_grad_()
    held = before + (value - before).clamp(-clip[:, None, None], clip[:, None, None])
    (slope,) = torch.autograd.grad(torch.maximum((value - target) ** 2, (held - target) ** 2).sum(), value)
    torch.testing.assert_close(clipped_error(value.detach(), target, before, clip), -slope / 2)
    assert 10 < (slope == 0).sum() < 90


def test_xavier_weights_are_uniform_with_glorots_bound():
    model = model_for(Policy(hidden=(60,), init="xavier"), EnvShape(40, 1, None, None), 1, 0.01, 1)
    weight, bias = np.split(model.initial(np.random.default_rng(0))[: 41 * 60], [40 * 60])
    assert (abs(weight).max(), weight.var()) == pytest.approx((math.sqrt(6 / 100), 2 / 100), rel=0.05)
    assert not bias.any()


@pytest.mark.parametrize(
    ("key", "values"),
    [
        ("policy.activation", ["relu", "elu"]),
        ("critic.activation", ["relu", "elu"]),
        ("critic.init", ["plain", "xavier"]),
        ("critic.lr_final_fraction", [0.0, 0.5]),
        ("critic.clip", [1e-3, 1e-1]),
        ("critic.max_grad_norm", [1e-9, 1e-8]),
        ("normalize.reward_limit", [0.05, 0.1]),
    ],
)
@pytest.mark.more
def test_each_detail_changes_the_run_and_sweeps(key, values):
    runs = [spec for value in values for spec in specs(SMALL | {key: value}, range(2))]
    alone = [bits(train([spec])[0]) for spec in [*runs, *specs(SMALL)]]
    assert len(set(map(repr, alone))) == 5
    for group in ([0, 1, 2, 3],) if isinstance(values[0], float) else ([0, 1], [2, 3]):
        assert list(map(bits, train([runs[place] for place in group]))) == [alone[place] for place in group]


@pytest.mark.parametrize(
    ("recipe", "walker", "hopper"),
    [
        ("ppo", (4e-4, 3e-4), (3e-4, 2.5e-4)),
        ("ppo_m", (1e-4, 2e-4), (1.7e-4, 4e-4)),
        ("trpo", (0.04, 3e-4), (0.13, 2e-4)),
        ("trpo_plus", (0.07, 1e-4), (0.04, 2e-4)),
    ],
)
@pytest.mark.more
def test_the_recipes_have_engstroms_settings(recipe, walker, hopper):
    for env, expected in (("Walker2d-v5", walker), ("Hopper-v5", hopper)):
        settings = planner().plan({"recipe": recipe, "env": env}, [0])[0].settings
        assert (settings.get("lr") or settings["delta"], settings["critic.lr"]) == expected
        assert (settings["steps"], settings["rollout.envs"] * settings["rollout.steps"]) == (488 * 2048, 2048)
        assert settings["normalize.rewards"] == (recipe in ("ppo", "trpo_plus"))
    assert train(specs({"recipe": recipe, **SMALL}))[0][-1].status == "finished"
