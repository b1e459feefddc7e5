import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from problems import Case, random_case
from scipy.optimize import minimize
from torch.autograd.functional import hessian, jacobian
from torch.testing import assert_close

from trpo_lab.core.problem import Rejection
from trpo_lab.core.regions import KLRegion, L2Ball
from trpo_lab.core.surrogate import Batch, Surrogate
from trpo_lab.core.updates.clip import clip
from trpo_lab.core.updates.lagrangian import lagrangian
from trpo_lab.core.updates.natural import natural
from trpo_lab.core.updates.penalty import BETA_BOUNDS, penalty
from trpo_lab.core.updates.projected import projected
from trpo_lab.envs.interface import EnvShape

NATURAL = {"cg_steps": 10, "damping": 0.1, "fisher_fraction": 1, "backtracks": 10, "shrink": 0.8}
FIRST_ORDER = {
    projected: {"steps": 4},
    lagrangian: {"steps": 4, "multiplier_lr": 0.3},
    clip: {"steps": 4, "max_norm": 0.5},
    penalty: {"steps": 4, "beta": 1.0, "adaptive": True},
}
REGIONS = {"kl": KLRegion(), "l2": L2Ball()}


def distance(case, name, theta, run=0):
    return case.kl(theta, run) if name == "kl" else (theta - case.theta[run]).norm()


def scipy_optimum(objective, slack, start):
    def numeric(function):
        return lambda x: function(torch.tensor(x)).item()

    def slope(function):
        return lambda x: jacobian(function, torch.tensor(x)).numpy()

    def loss(theta):
        return -objective(theta)

    constraint = {"type": "ineq", "fun": numeric(slack), "jac": slope(slack)}
    options = {"ftol": 1e-10, "maxiter": 500}
    found = minimize(numeric(loss), start.numpy(), jac=slope(loss), constraints=constraint, options=options)
    assert found.success
    return torch.tensor(found.x)


@pytest.mark.parametrize("actions", [(3,), 2], ids=str)
@pytest.mark.parametrize(
    ("update", "name", "settings"),
    [
        (projected, "l2", {"steps": 200, "lr": 0.3}),
        (lagrangian, "l2", {"steps": 1000, "lr": 0.3, "multiplier_lr": 0.02}),
        (lagrangian, "kl", {"steps": 3000, "lr": 0.1, "multiplier_lr": 0.01}),
    ],
)
def test_first_order_solvers_reach_the_optimum(update, name, settings, actions):
    case, radius = random_case(3, actions, runs=1), {"l2": 0.3, "kl": 0.02}[name]

    def slack(theta):
        return radius - case.kl(theta) if name == "kl" else radius**2 - (theta - case.theta[0]).square().sum()

    best = scipy_optimum(case.objective, slack, case.theta[0] + 0.01)
    _, metrics = case.solve(update, REGIONS[name], radius, optimizer="sgd", **settings)
    best_gain = (case.objective(best) - case.objective(case.theta[0])).item()
    assert metrics["update/surrogate_gain"].item() == pytest.approx(best_gain, rel=1e-3)


@pytest.mark.parametrize("name", REGIONS)
@pytest.mark.parametrize("actions", [(3,), 2], ids=str)
def test_natural_reaches_the_optimum_of_its_quadratic_model(name, actions):
    case, radius = random_case(4, actions, hidden=(3, 2), runs=1), 0.01
    start, identity = case.theta[0], torch.eye(case.theta.shape[1])
    gradient = jacobian(case.objective, start)
    half_curvature = (hessian(case.kl, start) + 0.1 * identity) / 2 if name == "kl" else identity.double()
    limit = radius if name == "kl" else radius**2
    best = scipy_optimum(lambda s: gradient @ s, lambda s: 1 - s @ half_curvature @ s, gradient)
    theta, metrics = case.solve(natural, REGIONS[name], radius, **NATURAL | {"cg_steps": 100})
    assert metrics["update/backtracks"] == 0
    assert_close(theta[0] - start, best * limit**0.5, rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("name", REGIONS)
@pytest.mark.parametrize("update", [natural, *FIRST_ORDER], ids=lambda update: update.__name__)
@given(
    seed=st.integers(0, 10_000),
    actions=st.sampled_from([(2,), (1,), (3, 2), 1, 4]),
    hidden=st.lists(st.integers(1, 6), max_size=2),
    samples=st.integers(1, 25),
    radius=st.sampled_from([1e-6, 1e-3, 0.05, 3.0]),
    lr=st.sampled_from([1e-6, 1e-2, 1.0, 1e6]),
    optimizer=st.sampled_from(["sgd", "adam"]),
    flaw=st.sampled_from([None, None, "no advantage", "huge advantage", "no features", "saturated"]),
)
def test_updates_stay_inside_and_never_lose(
    update, name, seed, actions, hidden, samples, radius, lr, optimizer, flaw
):
    case = random_case(seed, actions, hidden, samples, dtype=torch.float32)
    case.batch.advantage.mul_({"no advantage": 0, "huge advantage": 1e20}.get(flaw, 1))
    case.batch.features.mul_({"no features": 0, "saturated": 30}.get(flaw, 1))
    settings = NATURAL if update is natural else {"lr": lr, "optimizer": optimizer, **FIRST_ORDER[update]}
    with np.errstate(all="ignore"):
        theta, metrics = case.solve(update, REGIONS[name], radius, **settings)
    assert (metrics[f"update/{name}"] <= radius).all()
    for run, start in enumerate(case.theta):
        if not metrics["update/accepted"][run]:
            assert torch.equal(theta[run], start)
            continue
        # Measured again in float64, so to within the rounding of float32.
        moved, rounding = theta[run].double(), 1e-6 * max(1, case.batch.features.abs().max())
        assert distance(case, name, moved, run) <= radius * (1 + 1e-4) + rounding * (name == "kl")
        gain = case.objective(moved, run) - case.objective(start.double(), run)
        assert metrics["update/surrogate_gain"][run] > 0
        assert gain >= -rounding * case.batch.advantage.abs().max()


def assert_not_moved(case, theta, metrics, reason):
    assert theta.numpy().tobytes() == case.theta.numpy().tobytes()
    assert (metrics["update/rejection"] == reason).all()
    for name in ("kl", "l2", "surrogate_gain", "accepted"):
        assert not metrics[f"update/{name}"].any()


@pytest.mark.parametrize("name", REGIONS)
@pytest.mark.parametrize("update", [natural, *FIRST_ORDER], ids=lambda update: update.__name__)
def test_a_zero_gradient_gives_no_step(update, name):
    case = random_case(0, (3,), (4,), dtype=torch.float32)
    case.batch.advantage.zero_()
    settings = NATURAL if update is natural else {"lr": 0.1, "optimizer": "adam", **FIRST_ORDER[update]}
    assert_not_moved(case, *case.solve(update, REGIONS[name], 0.01, **settings), Rejection.NO_STEP)


@pytest.mark.parametrize("curvature", [-1.0, torch.nan, torch.inf])
def test_bad_curvature_gives_no_step(monkeypatch, curvature):
    monkeypatch.setattr(Surrogate, "fisher", lambda self, fraction: lambda vector: curvature * vector)
    case = random_case(0, 2, (4,))
    assert_not_moved(case, *case.solve(natural, KLRegion(), 0.01, **NATURAL), Rejection.BAD_CURVATURE)


def test_when_every_backtrack_fails_nothing_moves():
    class Unreachable(KLRegion):
        def distance(self, point):
            return point.kl + 1

    case = random_case(0, 2, (4,))
    theta, metrics = case.solve(natural, Unreachable(), 0.01, **NATURAL)
    assert_not_moved(case, theta, metrics, Rejection.OUTSIDE)
    assert (metrics["update/backtracks"] == 10).all()


def test_a_rejected_update_leaves_its_optimiser_as_it_was():
    case, memory = random_case(0, (3,), (4,)), {}
    settings = {"optimizer": "adam", "steps": 3}
    case.solve(projected, L2Ball(), 0.1, memory, lr=0.01, **settings)
    before = {name: tensor.clone() for name, tensor in memory["optimizer"].items()}
    downhill_for_the_first = torch.tensor([-0.001, 0.001], dtype=torch.float64)
    _, metrics = case.solve(projected, L2Ball(), 0.1, memory, lr=downhill_for_the_first, **settings)
    assert metrics["update/accepted"].tolist() == [False, True]
    for name, tensor in memory["optimizer"].items():
        assert torch.equal(tensor[0], before[name][0])
        assert not torch.equal(tensor[1], before[name][1])


@pytest.mark.parametrize(("lr", "bound"), [(1e-9, BETA_BOUNDS[0]), (1e3, BETA_BOUNDS[1])])
def test_beta_is_bounded_logged_and_kept(lr, bound):
    case, memory = random_case(0, (3,)), {}
    for _ in range(30):
        _, metrics = case.solve(
            penalty, L2Ball(), 0.1, memory, lr=lr, optimizer="sgd", **FIRST_ORDER[penalty]
        )
    assert metrics["update/beta"].tolist() == memory["beta"].tolist() == [bound, bound]


def test_clip_clips_the_norm_and_halves_the_step():
    case = random_case(0, (3,), runs=1)
    gradient = jacobian(case.objective, case.theta[0])
    assert gradient.norm() > 0.01
    theta, metrics = case.solve(clip, L2Ball(), 0.003, lr=1.0, optimizer="sgd", steps=5, max_norm=0.01)
    assert metrics["update/backtracks"] == 2
    assert_close(theta[0] - case.theta[0], 0.0025 * gradient / gradient.norm())


@pytest.mark.parametrize("env_id", ["CartPole-v1", "Pendulum-v1"])
def test_the_natural_step_agrees_with_sb3(env_id):
    from sb3_contrib import TRPO
    from stable_baselines3.common.logger import Logger

    kwargs = {"n_steps": 256, "batch_size": 256, "cg_max_steps": 60, "n_critic_updates": 1, "seed": 0}
    model = TRPO("MlpPolicy", env_id, policy_kwargs={"net_arch": [8, 8]}, device="cpu", **kwargs)
    model.set_logger(Logger(None, []))
    policy, discrete = model.policy, env_id == "CartPole-v1"

    def flat():
        layers = [*policy.mlp_extractor.policy_net[::2], policy.action_net]
        pieces = [piece for layer in layers for piece in (layer.weight.T.flatten(), layer.bias)]
        return torch.cat(pieces if discrete else [*pieces, policy.log_std]).detach()[None]

    before = flat()
    model.learn(256)
    buffer = model.rollout_buffer
    advantage, action = (
        torch.tensor(buffer.advantages).view(1, -1),
        torch.tensor(buffer.actions).view(1, 1, -1),
    )
    batch = Batch(
        torch.tensor(buffer.observations)[None],
        action.long() if discrete else action,
        (advantage - advantage.mean()) / advantage.std(),
        torch.full((1, 256), 1 / 256),
    )
    case = Case(
        EnvShape(batch.features.shape[2], 1, (2,) if discrete else None, None), [8, 8], before, batch, None
    )
    theta, _ = case.solve(natural, KLRegion(), model.target_kl, **NATURAL | {"cg_steps": 60})
    theirs = flat() - before
    assert theirs.norm() > 0.01
    assert (theta - before - theirs).norm() < 1e-3 * theirs.norm()
