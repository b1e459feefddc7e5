"""Tiny Gymnasium environments with known answers. Name one as `toy_envs:Counter-v0`."""

import copy
import os

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Sequence, Tuple

ACTION_SPACES = {
    "discrete": Discrete(3, start=-5),
    "box": Box(np.float32([[-1, 0, 2], [-3, 0, 5]]), np.float32([[1, 2, 2.5], [-2, 9, 6]])),
    "unbounded": Box(-np.inf, np.inf, (2,), np.float64),
    "scalar": Box(-0.1, 0.1, (), np.float64),
    "integer_box": Box(-2, 3, (2,), np.int32),
    "multi_discrete": MultiDiscrete([[2, 3], [4, 5]], start=[[1, -1], [0, 10]]),
    "multi_binary": MultiBinary([2, 3]),
    "dict": Dict(move=Discrete(2)),
}
OBSERVATION_SPACES = {
    "box": Box(-1, 1, (2, 3)),
    "image": Box(0, 255, (2, 2, 3), np.uint8),
    "discrete": Discrete(4, start=7),
    "nested": Dict(a=Tuple((Discrete(2), MultiBinary(3))), b=MultiDiscrete([2, 3]), c=Box(0, 1, (2,))),
    "sequence": Tuple((Discrete(2), Sequence(Discrete(2)))),
}


class Counter(gymnasium.Env):
    """Observes how many steps the episode has had, in one reused array, and pays that number."""

    observation_space = Box(0, np.inf, (1,))
    action_space = Discrete(2)

    def __init__(self, length=3):
        self.length = length
        self.count = np.zeros(1, np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.count[:] = 0
        return self.count, {}

    def step(self, action):
        self.count += 1
        return self.count, float(self.count[0]), bool(self.count[0] == self.length), False, {}


class Spaces(gymnasium.Env):
    """Observes samples of a named space, and raises on an action outside another."""

    def __init__(self, actions="discrete", observations="box"):
        self.action_space = copy.deepcopy(ACTION_SPACES[actions])
        self.observation_space = copy.deepcopy(OBSERVATION_SPACES[observations])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        if action not in self.action_space:
            raise ValueError(f"{action!r} is outside {self.action_space}")
        return self.observation_space.sample(), 0.0, False, False, {}


class Match(gymnasium.Env):
    """Shows a Tuple of a cue and noise, and pays 1 for repeating the cue: 10 an episode at best."""

    def __init__(self):
        self.observation_space = Tuple((Discrete(3), Box(-1, 1, (2,))))
        self.action_space = Discrete(3, start=1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self._show(), {}

    def step(self, action):
        reward = float(action == self.cue + 1)
        return self._show(), reward, False, False, {}

    def _show(self):
        self.cue = int(self.np_random.integers(3))
        return self.cue, self.np_random.uniform(-1, 1, 2).astype(np.float32)


class Aim(gymnasium.Env):
    """Shows a target within its box, and charges the squared miss as a share of half the box."""

    def __init__(self, low=-1, high=1):
        self.low, self.high = low, high
        self.observation_space, self.action_space = Box(-1, 1, (1,)), Box(low, high, (1,), np.float64)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self._show(), {}

    def step(self, action):
        miss = np.interp(action[0], [self.low, self.high], [-1, 1]) - self.target[0]
        return self._show(), -(miss**2), False, False, {}

    def _show(self):
        self.target = self.np_random.uniform(0.5, 1, 1).astype(np.float32)
        return self.target


class Unseeded(Counter):
    """Ignores its seed."""

    def step(self, action):
        return self.count, float(int.from_bytes(os.urandom(4))), False, False, {}


gymnasium.register("Aim-v0", Aim, max_episode_steps=10)
gymnasium.register("Counter-v0", Counter)
gymnasium.register("Spaces-v0", Spaces, max_episode_steps=5)
gymnasium.register("Match-v0", Match, max_episode_steps=10)
gymnasium.register("Unseeded-v0", Unseeded, max_episode_steps=5)
gymnasium.register("DeclaredUnseeded-v0", Unseeded, max_episode_steps=5, nondeterministic=True)
