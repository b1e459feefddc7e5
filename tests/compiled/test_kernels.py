"""Each kernel against torch in float64."""

import math
from itertools import pairwise

import numpy as np
import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st
from torch.autograd import functional
from torch.testing import assert_close

from trpo_lab.compiled.dense import Dense
from trpo_lab.core import kernels
from trpo_lab.core.models.initialisation import initial_weights

DTYPES = [torch.float32, torch.float64]
EDGES = [
    0.0,
    -0.0,
    1.0,
    -1.0,
    5e-324,
    1e-310,
    1e-40,
    709.7,
    710.0,
    -745.0,
    -800.0,
    math.inf,
    -math.inf,
    math.nan,
]


def normal(*shape, seed=0, dtype=torch.float32):
    return torch.tensor(np.random.default_rng(seed).standard_normal(shape), dtype=dtype)


def assert_near(ours, exact, tolerance=3e-6):
    assert_close(ours.double(), exact, rtol=0, atol=tolerance * max(1e-3, exact.abs().max().item()))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", ["exp", "expm1", "log", "sqrt", "tanh"])
def test_elementary_functions_from_tiny_to_huge(name, dtype):
    spread = normal(100_001, dtype=torch.float64) * torch.logspace(-12, 3, 100_001, dtype=torch.float64)
    values = torch.cat([spread, spread.exp(), torch.tensor(EDGES, dtype=torch.float64)]).to(dtype)
    kinds = torch.finfo(dtype)
    units = 1 if dtype == torch.float32 and name != "tanh" else 4
    ours, exact = getattr(kernels, name)(values), getattr(torch, name)(values.double()).to(dtype)
    assert_close(ours, exact, rtol=units * kinds.eps, atol=kinds.tiny * kinds.eps, equal_nan=True)


def test_tanh_never_passes_1():
    assert kernels.tanh(torch.linspace(4, 9, 1_000_000)).max() <= 1


def test_cos_over_many_turns():
    angles = 1000 * normal(100_000, dtype=torch.float64)
    assert_close(kernels.cos(angles), angles.cos(), rtol=0, atol=3e-16)


@given(st.lists(st.integers(1, 40), min_size=1, max_size=3), st.integers(0, 2), st.sampled_from(DTYPES))
def test_sums_and_dot_products(shape, axis, dtype):
    left, right, axis = normal(*shape, dtype=dtype), normal(*shape, seed=1, dtype=dtype), axis % len(shape)
    close = {"rtol": 0, "atol": 100 * torch.finfo(dtype).eps, "check_dtype": False}
    assert_close(kernels.total(left, axis, keepdim=True), left.double().sum(axis, keepdim=True), **close)
    assert_close(kernels.dot(left, right), (left.double() * right).sum(-1), **close)


@given(*[st.integers(1, 150)] * 3, st.sampled_from(DTYPES), st.booleans())
def test_matrix_products(rows, inner, columns, dtype, transposed):
    left, right = normal(2, rows, inner, dtype=dtype), normal(2, inner, columns, seed=1, dtype=dtype)
    left = left.mT.contiguous().mT if transposed else left
    assert_near(kernels.matmul(left, right), left.double() @ right.double(), 30 * torch.finfo(dtype).eps)


def test_a_sum_over_the_first_axis_is_the_same_for_a_column_alone():
    values = normal(500, 4)
    assert torch.equal(kernels.total(values, 0)[:1], kernels.total(values[:, :1], 0))


def test_integers_and_flags_are_left_to_torch():
    counts = torch.arange(6).view(1, 2, 3)
    assert kernels.matmul(counts, counts.mT).tolist() == [[[5, 14], [14, 50]]]
    assert kernels.dot(counts > 0, counts > 3).tolist() == [[0, 2]]


def test_a_product_shares_one_matrix_among_the_runs():
    left, right = normal(3, 5, 7), normal(7, 2, dtype=torch.float64)
    assert_close(kernels.matmul(left, right), left.double() @ right)


def test_inverse():
    moves = normal(3, 21, 21, dtype=torch.float64).softmax(2)
    system = torch.eye(21) - 0.999 * moves
    assert_close(kernels.inverse(system), torch.linalg.inv(system))


def test_scan_is_a_sum_of_decayed_values():
    values, decay, before = normal(2, 3, 9), normal(2, 3, 9, seed=1).double(), normal(2, 3, seed=2)
    terms = [values[..., step] * decay[..., step + 1 :].prod(-1) for step in range(9)]
    assert_near(kernels.scan(values, decay, before)[..., -1], before * decay.prod(-1) + sum(terms))
    backwards = kernels.scan(values.flip(2), decay.flip(2), before, backwards=True)
    assert torch.equal(backwards.flip(2), kernels.scan(values, decay, before))


@pytest.mark.parametrize(
    ("shape", "axis"), [((3, 11), 1), ((3, 11, 4), 1), ((3, 11, 20), 1), ((3, 2, 11), 2)]
)
@pytest.mark.parametrize("dtype", [torch.float32, torch.int64])
def test_shuffle(shape, axis, dtype):
    values, order = (100 * normal(*shape)).to(dtype), normal(3, 11).argsort(1)
    expected = [each.index_select(axis - 1, places) for each, places in zip(values, order, strict=True)]
    assert torch.equal(kernels.shuffle(values, order, axis), torch.stack(expected))


@given(
    widths=st.lists(st.integers(1, 90), min_size=1, max_size=4),
    outputs=st.sampled_from([1, 2, 3, 4, 19]),
    activation=st.sampled_from(["tanh", "relu", "elu"]),
    samples=st.integers(1, 150),
)
@example([4, 64, 64], 2, "tanh", 130)
def test_a_networks_passes(widths, outputs, activation, samples):
    widths = [*widths, outputs]
    network, features = Dense(widths, activation), normal(2, samples, widths[0])
    weights, tangent = 0.2 * normal(2, network.size, seed=1), normal(2, network.size, seed=2)

    def exact(flat):
        values = features[1].double()
        layers = flat.split([(rows + 1) * columns for rows, columns in pairwise(widths)])
        for depth, (layer, columns) in enumerate(zip(layers, widths[1:], strict=True)):
            values = getattr(torch.nn.functional, activation)(values) if depth else values
            values = values @ layer.view(-1, columns)[:-1] + layer[-columns:]
        return values.T

    at, pull = network.forward(weights, features), normal(2, outputs, samples, seed=3)
    pull -= pull.mean(1, keepdim=True) * (outputs > 1)
    output, change = functional.jvp(exact, weights[1].double(), tangent[1].double())
    _, gradient = functional.vjp(exact, weights[1].double(), pull[1].double())
    assert_near(at.output[1], output, 1e-5)
    assert torch.equal(network.forward(weights, features, keep=False).output, at.output)
    for slopes in (None, network.slopes(at, relative=False)):
        assert_near(network.jvp(at, tangent, slopes)[1], change, 1e-5)
        assert_near(network.vjp(at, pull, slopes)[1], gradient, 1e-5)
    if outputs > 1:
        slopes = network.slopes(at, relative=True)
        assert_near(network.jvp(at, tangent, slopes)[1].diff(dim=0), change.diff(dim=0), 1e-5)
        assert_near(network.vjp(at, pull, slopes)[1], gradient, 1e-5)


@pytest.mark.parametrize(("rows", "columns"), [(3, 64), (64, 64), (100, 7)])
def test_first_weights_are_orthogonal(rows, columns):
    weights = initial_weights(np.random.default_rng(0), [rows, columns], "plain", 2.0)
    layer = torch.tensor(weights).view(rows + 1, columns).double()
    assert_near(torch.linalg.svdvals(layer[:-1]), torch.full((min(rows, columns),), 2.0).double())
    assert not layer[-1].any()


def test_a_tensor_that_a_kernel_would_misread_is_refused():
    network = Dense([3, 4, 2], "tanh")
    with pytest.raises(ValueError, match=r"shape \(1, 5, 3\)"):
        network.forward(normal(1, network.size), normal(1, 5, 2))
    with pytest.raises(TypeError, match="forward"):
        network.forward(normal(1, network.size).double(), normal(1, 5, 3))
