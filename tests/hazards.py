"""Environments that go wrong on purpose. Name one as `hazards:Fragile-v0`."""

import os
import signal

import gymnasium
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


gymnasium.register("TwoLengths-v0", TwoLengths)
gymnasium.register("Fragile-v0", Fragile)
