import math

import numpy as np
import pytest
import torch

from trpo_lab.core import kernels

SHAPES = [(1, 5), (16, 64), (37, 33), (129, 8), (128, 17), (512, 64)]


@pytest.fixture(params=[False, True], ids=["numpy", "sigmoid"], autouse=True)
def either_tanh(request, monkeypatch):
    monkeypatch.setattr(kernels, "_SIGMOID_IS_FASTER", request.param)


def layer(runs, samples, width):
    """Pre-activations from tiny to saturated, and biases."""
    rng, shape = np.random.default_rng(0), (runs, samples, width)
    values = rng.standard_normal(shape) * 10 ** rng.uniform(-6, 3, shape)
    return torch.tensor(values).float(), torch.tensor(rng.standard_normal((runs, 1, width))).float()


@pytest.mark.parametrize("shape", SHAPES)
def test_tanh_is_close_to_the_c_librarys(shape):
    values, bias = layer(3, *shape)
    expected = np.vectorize(math.tanh)((values + bias).double().numpy())
    assert np.abs(kernels.biased_tanh_(values, bias).numpy() - expected).max() < 3e-7


@pytest.mark.parametrize("shape", SHAPES)
def test_tanh_gives_a_run_the_same_bits_in_any_place(shape):
    values, bias = layer(23, *shape)
    alone = [kernels.biased_tanh_(values[[run]], bias[[run]]) for run in range(23)]
    assert torch.equal(kernels.biased_tanh_(values, bias), torch.cat(alone))


@pytest.mark.parametrize(("value", "expected"), [(0, 0), (math.inf, 1), (-1e38, -1), (math.nan, math.nan)])
def test_tanh_at_the_edges(value, expected):
    result = kernels.biased_tanh_(torch.full((1, 16, 64), float(value)), torch.zeros(1, 1, 64))
    np.testing.assert_array_equal(result.numpy(), expected)
