import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from problems import random_case
from torch.autograd.functional import hessian, jacobian
from torch.testing import assert_close

from trpo_lab.config import schema
from trpo_lab.core.models.critic import Critic, Valuation
from trpo_lab.core.models.distributions import Categorical, Gaussian
from trpo_lab.core.numerics.conjugate_gradient import conjugate_gradient
from trpo_lab.core.numerics.optimizers import adam
from trpo_lab.core.regions import L2Ball
from trpo_lab.core.streams import Purpose, Streams
from trpo_lab.core.updates.ppo import clipped_gradient
from trpo_lab.envs.interface import EnvShape

ACTIONS = [(2,), (3,), (6,), (1,), (2, 3), (1, 2), 1, 3, 5]
cases = st.builds(
    random_case,
    seed=st.integers(0, 1000),
    actions=st.sampled_from(ACTIONS),
    hidden=st.lists(st.integers(1, 5), max_size=3),
    samples=st.integers(1, 30),
    features=st.integers(1, 4),
    bonus=st.sampled_from([None, 0.3]),
)


def nearby(case, size=0.2):
    return case.theta + size * torch.randn(case.theta.shape, generator=torch.Generator().manual_seed(0))


@given(cases)
def test_gain_kl_and_gradients_agree_with_autograd(case):
    theta, weight = nearby(case), torch.tensor([0.7, 2.0], dtype=torch.float64)
    point = case.surrogate().at(theta)
    with_kl, with_l2 = point.gradient(kl_weight=weight), L2Ball().penalised_gradient(point, weight)
    for run, start in enumerate(case.theta):
        moved = theta[run].clone().requires_grad_()
        objective, kl, square = (
            case.objective(moved, run),
            case.kl(moved, run),
            (moved - start).square().sum(),
        )
        assert_close(point.gain[run], objective.detach() - case.objective(start, run))
        assert_close(point.kl[run], kl.detach())
        for ours, cost in ((with_kl, kl), (with_l2, square)):
            assert_close(
                ours[run], torch.autograd.grad(objective - weight[run] * cost, moved, retain_graph=True)[0]
            )


@pytest.mark.parametrize("hidden", [(), (4,), (4, 3), (1, 2, 3)])
@pytest.mark.parametrize("actions", ACTIONS, ids=str)
def test_fisher_product_is_the_kl_hessian(actions, hidden):
    case = random_case(0, actions, hidden)
    vector = nearby(case, 1.0)
    explicit = hessian(lambda theta: case.kl(theta, 1), case.theta[1], vectorize=True)
    assert_close(case.surrogate().fisher()(vector)[1], explicit @ vector[1])


def test_fisher_fraction_is_the_hessian_on_evenly_spaced_samples():
    case = random_case(1, (3,), (4, 4), samples=40)
    product = case.surrogate().fisher(0.25)(case.theta)
    kept = case.batch.weight * (torch.arange(40) % 4 == 0)
    case.batch = case.batch._replace(weight=kept / kept.sum(1, True))
    assert_close(product[0], hessian(case.kl, case.theta[0], vectorize=True) @ case.theta[0])


@given(st.integers(0, 1000), st.integers(1, 12))
def test_conjugate_gradient_agrees_with_a_dense_solve(seed, size):
    torch.manual_seed(seed)
    root, target = torch.randn(3, size, size, dtype=torch.float64), torch.randn(3, size, dtype=torch.float64)
    matrix = root @ root.mT + torch.eye(size)
    solution, residual = conjugate_gradient(lambda v: (matrix @ v[..., None])[..., 0], target, 3 * size)
    assert_close(solution, torch.linalg.solve(matrix, target))
    assert residual.abs().max() < 1e-7


@given(cases)
def test_ppo_gradient_agrees_with_autograd(case):
    case.bonus, theta = None, nearby(case, 0.5)
    surrogate = case.surrogate()
    ours = clipped_gradient(surrogate, theta, case.batch, surrogate.start.log_prob, torch.tensor([0.2, 0.2]))

    def objective(theta):
        ratio, advantage = case.ratio(theta), case.batch.advantage[0]
        return torch.min(ratio * advantage, ratio.clamp(0.8, 1.2) * advantage) @ case.batch.weight[0]

    assert_close(ours[0], jacobian(objective, theta[0]))


def test_adam_agrees_with_torch():
    torch.manual_seed(0)
    ours, theirs, state = torch.zeros(1, 5), torch.zeros(1, 5, requires_grad=True), {}
    optimizer = torch.optim.Adam([theirs], lr=0.1, maximize=True)
    for gradient in torch.randn(20, 1, 5):
        ours += adam(state, gradient, torch.tensor([0.1]))
        theirs.grad = gradient
        optimizer.step()
    assert_close(ours, theirs.detach(), atol=1e-4, rtol=1e-4)


def test_critic_fit_agrees_with_autograd_on_uneven_minibatches():
    torch.manual_seed(0)
    lr = 1 / 16  # exact in float32, in which the critic keeps it
    critic = Critic(EnvShape(3, 1, None, None), [schema.Critic(hidden=(4,), lr=lr, epochs=2, minibatch=4)], 1)
    critic.model = critic.model.as_module()
    features, target = torch.randn(1, 11, 3).double(), torch.randn(1, 11).double()
    start, streams = torch.randn(1, 21).double(), Streams([0], "Toy-v0")
    fitted = critic.fit(
        {"weights": start}, Valuation(features, target, target), target, streams, torch.ones(1)
    )
    orders = streams.permutations(Purpose.CRITIC_BATCHES, 2, 11)

    w = start[0].clone().requires_grad_()
    optimizer = torch.optim.Adam([w], lr=lr)
    for rows in (rows for order in orders for rows in order[0].split(4)):
        value = (features[0, rows] @ w[:12].view(3, 4) + w[12:16]).tanh() @ w[16:20] + w[20]
        optimizer.zero_grad()
        (value - target[0, rows]).square().mean().backward()
        optimizer.step()
    assert_close(fitted["weights"][0], w.detach())


def test_kl_takes_the_old_policy_first():
    old, new = (Categorical(torch.tensor(p).log().view(1, 2, 1), [2]) for p in ([0.5, 0.5], [0.9, 0.1]))
    assert new.kl_from(old).item() == pytest.approx(0.5 * math.log(0.5 / 0.9) + 0.5 * math.log(0.5 / 0.1))
    old, new = (Gaussian(torch.tensor([0.0, math.log(std)]).view(1, 2, 1)) for std in (1.0, 2.0))
    assert new.kl_from(old).item() == pytest.approx(math.log(2) + 1 / 8 - 1 / 2)


def test_kl_is_finite_when_a_probability_underflows():
    even, sure = (
        Categorical(torch.tensor(logits).view(1, 2, 1), [2]) for logits in ([0.0, 0.0], [0.0, -500.0])
    )
    assert sure.p.min() == 0
    assert sure.kl_from(even).item() == pytest.approx(250 - math.log(2))
    assert even.kl_from(sure).item() == pytest.approx(math.log(2))
