"""Modules, losses and tasks as a researcher would write them, the faulty ones included."""

import gymnasium
import numpy as np
import torch
from gymnasium.spaces import Box, Discrete, MultiDiscrete
from torch import nn


class Dense(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        self.weight, self.bias = (
            nn.Parameter(torch.randn(inputs, outputs) / inputs),
            nn.Parameter(torch.zeros(outputs)),
        )

    def forward(self, x):
        return x @ self.weight + self.bias


class SameAsBuiltIn(nn.Sequential):
    """Its parameters lie as those of `hidden=[9, 5]` do."""

    def __init__(self, shape, outputs):
        super().__init__(Dense(shape[0], 9), nn.Tanh(), Dense(9, 5), nn.Tanh(), Dense(5, outputs))


class RandomFeatures(nn.Module):
    def __init__(self, shape, outputs):
        super().__init__()
        self.register_buffer("mixing", torch.randn(shape[0], 6))
        self.head, self.unused = nn.Linear(6, outputs), nn.Parameter(torch.zeros(2))

    def forward(self, x):
        return self.head((x @ self.mixing).sin())


class Elman(nn.Module):
    state_size = 6

    def __init__(self, shape, outputs):
        super().__init__()
        self.cell, self.head = nn.RNNCell(shape[0], 6), nn.Linear(6, outputs)

    def forward(self, x, state):
        state = self.cell(x, state)
        return self.head(state), state


class Applying(nn.Linear):
    def __init__(self, shape, outputs, function):
        super().__init__(shape[0], outputs)
        self.function = function

    def forward(self, x):
        return self.function(super().forward(x))


def with_dropout(shape, outputs):
    return nn.Sequential(nn.Linear(shape[0], outputs), nn.Dropout(0.1))


def with_batch_norm(shape, outputs):
    return nn.Sequential(nn.BatchNorm1d(shape[0]), nn.Linear(shape[0], outputs))


def noisy(shape, outputs):
    return Applying(shape, outputs, lambda y: y + torch.randn_like(y))


def mixing(shape, outputs):
    return Applying(shape, outputs, lambda y: y - y.mean(0))


def too_narrow(shape, outputs):
    return Applying(shape, outputs, lambda y: y[:, 0])


def clipped(batch, *, epsilon):
    held = batch.ratio.clamp(1 - epsilon, 1 + epsilon)
    return -torch.minimum(batch.ratio * batch.advantage, held * batch.advantage).mean()


def penalised(batch, *, weight):
    return (weight * (batch.kl - batch.entropy) - batch.log_prob * batch.advantage).mean()


def unreduced(batch):
    return batch.ratio


class Cue(gymnasium.Env):
    """Shows one of two cues at its first step only, and pays 1 for naming it at its sixth."""

    def __init__(self):
        self.observation_space, self.action_space = Box(-1, 1, (2,)), Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue, self.age = int(self.np_random.integers(2)), 0
        return np.float32([2 * self.cue - 1, 0]), {}

    def step(self, action):
        self.age += 1
        ended = self.age == 6
        won = ended and action == self.cue
        return np.float32([0, self.age == 5]), float(won), ended, False, {"is_success": won, "age": self.age}


class Strict(gymnasium.Env):
    """Pays the action's sum, forbids a random half of each entry's choices, and raises on a forbidden one."""

    def __init__(self, by="info"):
        self.observation_space, self.action_space = Box(0, 1, (1,)), MultiDiscrete([4, 2])
        if by == "method":
            self.action_masks = lambda: np.concatenate(self.allowed)
        self.by = by

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self._show()

    def step(self, action):
        if not all(allowed[each] for allowed, each in zip(self.allowed, action, strict=True)):
            raise ValueError("an illegal action")
        observation, info = self._show()
        return observation, float(action.sum()), False, False, info

    def _show(self):
        self.allowed = tuple(self.np_random.permutation(count) < count // 2 for count in (4, 2))
        return self.np_random.random(1, np.float32), {
            "action_mask": self.allowed
        } if self.by == "info" else {}


class Spot(gymnasium.Env):
    """Lights one pixel, and pays 1 for saying in which half of the image it is."""

    def __init__(self, shape=(6, 6, 1)):
        self.observation_space, self.action_space = Box(0, 255, tuple(shape), np.uint8), Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self._show(), {}

    def step(self, action):
        reward = float(action == self.half)
        return self._show(), reward, False, False, {}

    def _show(self):
        image = np.zeros(self.observation_space.shape, np.uint8)
        image.flat[place := self.np_random.integers(image.size)] = 255
        self.half = int(2 * place >= image.size)
        return image


gymnasium.register("Cue-v0", Cue, max_episode_steps=8)
gymnasium.register("Strict-v0", Strict, max_episode_steps=10)
gymnasium.register("Spot-v0", Spot, max_episode_steps=10)
