"""Any module, behind the interface that the tuned network has."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from lab import CONSTRAINED, METHODS, bits, final, follow, label, series, specs, train
from own_parts import Elman
from problems import random_case

from trpo_lab.config.schema import Policy
from trpo_lab.core import rollout
from trpo_lab.core.models.choice import model_for
from trpo_lab.core.models.critic import Critic
from trpo_lab.core.models.policy import policy_for
from trpo_lab.core.problem import ConstrainedProblem, maximise
from trpo_lab.core.regions import KLRegion
from trpo_lab.core.streams import Streams
from trpo_lab.core.surrogate import Surrogate
from trpo_lab.core.training import Training
from trpo_lab.core.updates.natural import natural
from trpo_lab.core.updates.ppo import ppo
from trpo_lab.envs.interface import EnvShape
from trpo_lab.errors import UserError
from trpo_lab.execution.saved_policy import SavedPolicy

SMALL = {"steps": 72, "rollout.envs": 3, "rollout.steps": 12, "rollout.sequence": 4, "eval.episodes": 2}
SMALL |= {"policy.hidden": [7, 5], "critic.hidden": [5], "critic.minibatch": 20, "critic.epochs": 2}
SMALL |= {"env.kwargs.max_episode_steps": 10, "solver.cg_steps": 3, "solver.steps": 2, "variant.steps": 2}
SMALL |= {"variant.minibatch": 20, "variant.epochs": 2}
MODELS = {"gru": "Pendulum-v1", "cnn": "own_parts:Spot-v0", "own_parts:RandomFeatures": "CartPole-v1"}


def with_model(model, env=None):
    return SMALL | {"policy.model": model, "critic.model": model, "env": env or MODELS[model]}


@pytest.mark.parametrize("actions", [(3,), (2, 3), 2])
@pytest.mark.parametrize(
    ("update", "settings"),
    [
        (natural, {"cg_steps": 5, "damping": 0.1, "fisher_fraction": 0.5, "backtracks": 10, "shrink": 0.8}),
        (ppo, {"lr": 0.003, "optimizer": "sgd", "epochs": 2, "minibatch": 16, "epsilon": 0.2}),
    ],
)
def test_the_tuned_network_agrees_with_the_same_one_as_a_module(update, settings, actions):
    case, steps = random_case(0, actions, (9, 5), dtype=torch.float32), []
    per_run = {name: torch.full((2,), x) if isinstance(x, float) else x for name, x in settings.items()}
    per_run |= {name: x for name, x in settings.items() if name == "fisher_fraction"}
    for chosen in (Policy(hidden=(9, 5)), Policy(model="own_parts:SameAsBuiltIn")):
        surrogate = Surrogate(policy_for(case.shape, chosen), case.theta, case.batch)
        problem = ConstrainedProblem(
            surrogate, Streams([0, 1], "task"), {}, KLRegion(), torch.full((2,), 0.01)
        )
        steps.append(maximise(problem, update, per_run)[0] - case.theta)
    assert steps[0].norm(dim=1).min() > 1e-3
    assert ((steps[1] - steps[0]).norm(dim=1) / steps[0].norm(dim=1)).max() < 1e-3


@pytest.mark.parametrize("activation", ["relu", "elu"])
@pytest.mark.parametrize("outputs", [2, 5])
def test_another_activation_has_autograds_derivatives(activation, outputs):
    model = model_for(
        Policy(hidden=(6, 4), activation=activation), EnvShape(3, 1, None, None), outputs, 1.0, 1
    )
    torch.manual_seed(0)
    weights, tangent, features = torch.randn(1, model.size), torch.randn(1, model.size), torch.randn(1, 20, 3)

    def plainly(flat):
        x = features[0]
        for depth, (rows, columns) in enumerate([(3, 6), (6, 4), (4, outputs)]):
            weight, bias, flat = flat.split([rows * columns, columns, len(flat) - (rows + 1) * columns])
            x = x @ weight.view(rows, columns) + bias
            x = getattr(torch.nn.functional, activation)(x) if depth < 2 else x
        return x.T

    slopes, cotangent = torch.autograd.functional.jacobian(plainly, weights[0]), torch.randn(1, outputs, 20)
    at = model.forward(weights, features)
    products = model.linearised(at, relative=False)
    torch.testing.assert_close(at.output[0], plainly(weights[0]))
    torch.testing.assert_close(products.jvp(tangent)[0], slopes @ tangent[0], atol=1e-4, rtol=1e-4)
    expected = torch.einsum("os,osp->p", cotangent[0], slopes)
    torch.testing.assert_close(products.vjp(cotangent)[0], expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("method", METHODS, ids=label)
@pytest.mark.parametrize("model", MODELS)
@pytest.mark.more
def test_every_method_works_with_every_model_and_gives_the_same_bits_alone(model, method):
    together = train(specs(with_model(model) | method, range(2)))
    assert bits(train(specs(with_model(model) | method, [1]))[0]) == bits(together[1])
    for history in together:
        assert history[-1].status == "finished"
        assert max(series(history, "update/l2")) > 0
        if method in CONSTRAINED:
            moved = series(history, f"update/{method['constraint']}")
            assert all(np.less_equal(moved, series(history, "update/delta")))


@pytest.mark.parametrize("advantage", ["gae", "returns"])
@pytest.mark.parametrize("model", ["gru", "own_parts:Elman"])
@pytest.mark.more
def test_sequences_give_the_outputs_that_the_policy_acted_on(surrogates, model, advantage):
    """With no noise to speak of, an action is the mean that it was drawn about."""
    quiet = {"policy.log_std": -20.0, "variant": "pg", "lr": 0.1, "advantage": advantage}
    train(specs(with_model(model, "Pendulum-v1") | quiet))
    for surrogate in surrogates:
        kept = surrogate.batch.weight[:, None] > 0
        torch.testing.assert_close(surrogate.start.distribution.mean[kept], surrogate.batch.action[kept])
    assert surrogates[-1].batch.action.abs().max() > 0.01


@pytest.mark.more
def test_a_recurrent_critic_values_each_step_from_its_episodes_start(monkeypatch):
    """Episodes of 10 steps straddle rollouts of 12. The weights stand still, so one module is the answer."""
    seen, appraise = [], Critic.appraise

    def spy(critic, state, features, experience, scaler):
        valuation = appraise(critic, state, features, experience, scaler)
        seen.append(
            (
                state["weights"],
                experience,
                valuation,
                critic.model.forward(state["weights"], valuation.features),
            )
        )
        return valuation

    monkeypatch.setattr(Critic, "appraise", spy)
    train(
        specs(
            with_model("own_parts:Elman", "Pendulum-v1")
            | {"critic.lr": 1e-12, "normalize.observations": False}
        )
    )
    module, state = Elman((3,), 1), torch.zeros(3, 6)
    torch.nn.utils.vector_to_parameters(seen[0][0][0].clone(), module.parameters())
    for _, experience, valuation, in_sequences in seen:
        torch.testing.assert_close(in_sequences.output.flatten(), valuation.value.flatten())
        for step in range(12):
            value, state = module(experience.observation[0, :, step].clone(), state)
            reached, _ = module(experience.reached[0, :, step].clone(), state)
            torch.testing.assert_close(valuation.value[0, :, step], value[:, 0].detach())
            torch.testing.assert_close(valuation.next_value[0, :, step], reached[:, 0].detach())
            state = state * (~experience.ended[0, :, step, None]).float().clone()
    assert len(seen) == 2


def test_a_recurrent_run_resumes_to_the_bit():
    runs = specs(with_model("gru"), range(2))
    training = Training(runs)
    first = next(iter(training))
    rest = follow(Training(runs, list(training.snapshots().values())), 2)
    assert [bits([a, *b]) for a, b in zip(first, rest, strict=True)] == list(map(bits, train(runs)))


@pytest.mark.more
def test_a_gru_recalls_a_cue_shown_once_and_so_does_its_saved_policy():
    task = {
        "env": "own_parts:Cue-v0",
        "steps": 4000,
        "rollout.envs": 16,
        "rollout.steps": 12,
        "eval.episodes": 100,
    }
    task |= {
        "policy.hidden": [16],
        "advantage": "returns",
        "solver.fisher_fraction": 1.0,
        "solver.damping": 0.01,
    }
    assert final(train(specs(task))[0]) < 0.65
    (spec,) = specs(task | {"policy.model": "gru"})
    (history,) = train([spec])
    assert final(history) == history[-1].metrics["eval/is_success"] == 1
    policy = SavedPolicy(spec.settings, history[-1].policy)
    for cue in (0, 1, 1, 0):
        policy.reset()
        shown = [[2 * cue - 1, 0], *[[0, 0]] * 4, [0, 1]]
        assert [policy(np.float32(each)) for each in shown][-1] == cue


@pytest.mark.parametrize("shape", [[6, 6, 1], [2, 6, 6], [6, 6]])
@pytest.mark.more
def test_a_cnn_learns_from_images_that_stay_bytes(monkeypatch, shape):
    kinds, collect = set(), rollout.collect_steps

    def spy(*arguments):
        experience = collect(*arguments)
        kinds.update([experience.observation.dtype, experience.reached.dtype])
        return experience

    monkeypatch.setattr(rollout, "collect_steps", spy)
    task = {"env": "own_parts:Spot-v0", "env.kwargs.shape": shape, "policy.model": "cnn", "policy.hidden": []}
    task |= {"steps": 3000, "rollout.steps": 16, "gamma": 0.0, "normalize.observations": False, "delta": 0.1}
    assert final(train(specs(task))[0]) > 9
    assert kinds == {torch.uint8}


def test_a_large_image_goes_through_three_convolutions():
    shape = EnvShape(84 * 84 * 4, 1, (3,), None, (4, 84, 84), 255)
    model = model_for(Policy(model="cnn", hidden=(512,)), shape, 3, 0.01, 1)
    assert (
        model.size
        == (4 * 64 + 1) * 32 + (32 * 16 + 1) * 64 + (64 * 9 + 1) * 64 + (64 * 49 + 1) * 512 + 513 * 3
    )


@pytest.mark.more
def test_a_saved_policy_has_its_modules_buffers():
    (spec,) = specs(with_model("own_parts:RandomFeatures", "Pendulum-v1"))
    saved, observation = train([spec])[0][-1].policy, np.float32([0.6, 0.8, 1.0])
    saved["fixed/mixing"] = torch.zeros(3, 6)
    assert SavedPolicy(spec.settings, saved)(observation) == saved["theta"][-2].item()  # the head's bias
    with pytest.raises(UserError, match="not those that this policy was trained with"):
        SavedPolicy(replace(spec, settings=specs({"env": "Pendulum-v1"})[0].settings).settings, saved)


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        ({"policy.model": "own_parts:with_dropout"}, "has a Dropout at '1'"),
        ({"critic.model": "own_parts:with_batch_norm"}, "has a BatchNorm1d at '0'"),
        ({"policy.model": "own_parts:noisy"}, "two outputs for one input"),
        ({"policy.model": "own_parts:mixing"}, "mixes the samples"),
        ({"policy.model": "own_parts:too_narrow"}, r"shape \(5, 2\), not \(5,\)"),
        ({"policy.model": "cnn"}, r"needs images.*\(4,\)"),
        ({"policy.model": "lstm"}, "mlp, cnn, gru or module:Class"),
        ({"policy.model": "gru", "policy.hidden": []}, "needs a layer"),
    ],
)
@pytest.mark.more
def test_a_model_that_cannot_work_is_refused_by_name(overrides, words):
    with pytest.raises(UserError, match=words):
        specs(overrides)
