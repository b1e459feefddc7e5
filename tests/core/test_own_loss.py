"""A variant that is only a loss."""

import pytest
import torch
from own_parts import clipped, penalised, unreduced
from problems import random_case

from trpo_lab.core.problem import Problem, maximise
from trpo_lab.core.regions import KLRegion
from trpo_lab.core.streams import Streams
from trpo_lab.core.updates.own_loss import descend
from trpo_lab.core.updates.ppo import ppo
from trpo_lab.errors import UserError


def step(case, update, **settings):
    problem = Problem(case.surrogate(), Streams([0, 1], "task"), {})
    return maximise(problem, update, settings)[0] - case.theta


def full(value):
    return torch.full((2,), value, dtype=torch.float64)


@pytest.mark.parametrize("actions", [(3,), (2, 3), 2])
@pytest.mark.parametrize("bonus", [None, 0.1])
def test_ppo_as_a_loss_is_the_built_in_ppo(actions, bonus):
    case, epsilon = random_case(1, actions, (6,), bonus=bonus), torch.tensor([0.02, 0.2], dtype=torch.float64)
    shared = {"lr": full(0.02), "optimizer": "adam", "epochs": 3, "minibatch": 16}
    built_in = step(case, ppo, **shared, epsilon=epsilon)
    torch.testing.assert_close(
        step(case, descend, **shared, loss=clipped, own={"epsilon": epsilon}), built_in
    )
    assert not torch.allclose(built_in, step(case, ppo, **shared, epsilon=full(100.0)))


@pytest.mark.parametrize("actions", [(3,), 2])
def test_a_loss_sees_the_true_log_probability_kl_and_entropy(actions):
    case = random_case(2, actions, (4,))
    ours = step(
        case,
        descend,
        lr=full(0.5),
        optimizer="sgd",
        epochs=2,
        minibatch=99,
        loss=penalised,
        own={"weight": full(0.7)},
    )
    theta, weight = case.theta[0], case.batch.weight[0]
    for _ in range(2):
        heads = case.heads(theta := theta.detach().requires_grad_())
        log_prob = sum(
            head.log_prob(action) for head, action in zip(heads, case.batch.action[0], strict=True)
        )
        gain = log_prob * case.batch.advantage[0] + 0.7 * sum(head.entropy() for head in heads)
        theta = theta - 0.5 * torch.autograd.grad(0.7 * case.kl(theta) - gain @ weight, theta)[0]
    torch.testing.assert_close(ours[0], theta.detach() - case.theta[0])


def test_a_loss_that_reads_the_constraint_ends_inside_it():
    case = random_case(3, (3,), (4,))
    settings = {"lr": 0.05, "optimizer": "adam", "epochs": 5, "minibatch": 99, "own": {"epsilon": 9}}
    theta, metrics = case.solve(descend, KLRegion(), 0.001, loss=clipped, **settings)
    assert metrics["update/bound"].all()
    assert 0.0005 < case.kl(theta[0]) <= 0.001


def test_a_loss_that_is_not_one_number_is_named():
    with pytest.raises(UserError, match="The loss unreduced must return one number"):
        step(
            random_case(0, 1),
            descend,
            lr=full(0.1),
            optimizer="sgd",
            epochs=1,
            minibatch=99,
            loss=unreduced,
            own={},
        )
