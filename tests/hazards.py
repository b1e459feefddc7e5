"""Environments that go wrong on purpose. Name one as `hazards:Fragile-v0`."""

import os
import random
import signal
import subprocess
from importlib import import_module
from pathlib import Path

import gymnasium
import numpy as np
from toy_envs import Counter


class TwoLengths(Counter):
    def reset(self, *, seed=None, options=None):
        observation, info = super().reset(seed=seed)
        self.length = self.np_random.choice([2, 10])
        return observation, info

    def step(self, action):
        observation, _, terminated, truncated, info = super().step(action)
        return observation, 1.0, terminated, truncated, info


class Fragile(Counter):
    """After 30 steps, breaks in the copies whose first random draw is below `share`."""

    def __init__(self, share=1.0, fault="raise"):
        super().__init__()
        self.share, self.fault, self.age, self.draw = share, fault, 0, None

    def step(self, action):
        self.age += 1
        self.draw = self.np_random.random() if self.draw is None else self.draw
        if self.age > 30 and self.draw < self.share:
            if self.fault == "kill":
                os.kill(os.getpid(), signal.SIGKILL)
            raise RuntimeError("the simulator broke")
        return super().step(action)


class Dice(Counter):
    """Pays a random number from a source that copies could share."""

    observation_space = gymnasium.spaces.Box(0, 100, (1,))

    def __init__(self, source):
        super().__init__()
        self.source = source
        self.torch = import_module("torch") if source == "torch" else None

    def reset(self, *, seed=None, options=None):
        if seed is not None:
            self.legacy = np.random.RandomState(seed)
            if self.source == "seeded numpy":
                np.random.seed(seed)
        return super().reset(seed=seed)

    def step(self, action):
        draw = {
            "numpy": np.random.normal,
            "seeded numpy": np.random.random,
            "python": random.random,
            "torch": lambda: self.torch.rand(()),
            "class space": self.observation_space.sample,
            "RandomState": self.legacy.random,
            "array": lambda: np.float32([0.25]),
            "pair": lambda: np.zeros(2),
        }
        observation, _, *rest = super().step(action)
        return observation, draw[self.source](), *rest


class Scribbler(Counter):
    """Changes the file that it is given, as an editor might during a sweep."""

    def __init__(self, paths):
        super().__init__()
        self.path, self.age = Path(paths[0]), 0

    def step(self, action):
        self.age += 1
        if self.age == 30:
            # By another process: a file that the environment itself only writes is its log.
            subprocess.run(["sh"], input=f"echo edited > '{self.path}'", text=True, check=True)
        return super().step(action)


def ignoring_minibatch(problem, *, minibatch, **settings):
    return import_module("trpo_lab.core.updates.pg").policy_gradient(problem, **settings)


gymnasium.register("Dice-v0", Dice)
gymnasium.register("Scribbler-v0", Scribbler)
gymnasium.register("TwoLengths-v0", TwoLengths)
gymnasium.register("Fragile-v0", Fragile)
