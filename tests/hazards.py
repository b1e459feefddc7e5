"""Environments that go wrong on purpose. Name one as `hazards:Fragile-v0`."""

import os
import signal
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


class GlobalDice(Counter):
    """Seeds NumPy's global generator, which all its copies share."""

    def reset(self, *, seed=None, options=None):
        if seed is not None:
            np.random.seed(seed % 2**32)
        return super().reset(seed=seed)

    def step(self, action):
        return self.count, np.random.random(), False, False, {}


class Scribbler(Counter):
    """Changes the file that it is given, as an editor might during a sweep."""

    def __init__(self, paths):
        super().__init__()
        self.path, self.age = Path(paths[0]), 0

    def step(self, action):
        self.age += 1
        if self.age == 30:
            self.path.write_text("edited")
        return super().step(action)


gymnasium.register("GlobalDice-v0", GlobalDice)
gymnasium.register("Scribbler-v0", Scribbler)
gymnasium.register("TwoLengths-v0", TwoLengths)
gymnasium.register("Fragile-v0", Fragile)
