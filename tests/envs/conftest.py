import numpy as np
import pytest
import torch

from trpo_lab.envs.interface import Step


@pytest.fixture
def keys():
    """uint64 [run, copy]"""
    return lambda runs, copies: np.random.default_rng(0).integers(2**64, size=(runs, copies), dtype=np.uint64)


@pytest.fixture
def actions():
    """Random actions [step, run, copy, action]; continuous ones often lie outside the space."""

    def draw(shape, *size, seed=1):
        rng, size = np.random.default_rng(seed), (*size, shape.action_size)
        drawn = rng.integers(shape.choices, size=size) if shape.choices else rng.normal(0, 1.5, size)
        return torch.as_tensor(drawn, dtype=torch.int64 if shape.choices else torch.float32)

    return draw


@pytest.fixture
def play():
    """Takes a step for each action; returns a Step of tensors [step, run, copy, ...]."""

    def run(env, actions, active=None):
        steps = [[field.clone() for field in env.step(action, active)] for action in actions]
        return Step(*map(torch.stack, zip(*steps, strict=True)))

    return run
