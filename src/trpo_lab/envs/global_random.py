"""Gives code that draws from the process-wide generators a state of its own, so that it repeats."""

import random
import sys

import numpy as np


class GlobalRandom:
    """Inside `with`, `random`, `numpy.random` and torch's CPU generator go on from this object's state."""

    def __init__(self, key: int) -> None:
        # Spawned, so that they do not repeat the draws of an environment that is seeded with the same key.
        for_numpy, for_others = np.random.SeedSequence(key, spawn_key=(1,)).spawn(2)
        self._seed = int(for_others.generate_state(1, np.uint64)[0])
        self._numpy: np.random.BitGenerator = np.random.MT19937(for_numpy)
        self._python = random.Random(self._seed).getstate()
        self._torch = None

    def __enter__(self) -> None:
        self._outer_numpy, self._outer_python = np.random.get_bit_generator(), random.getstate()
        self._outer_torch = None
        np.random.set_bit_generator(self._numpy)
        random.setstate(self._python)
        if torch := sys.modules.get("torch"):
            self._outer_torch = torch.default_generator.get_state()
            if self._torch is None:
                torch.default_generator.manual_seed(self._seed)
            else:
                torch.default_generator.set_state(self._torch)

    def __exit__(self, *_: object) -> None:
        np.random.set_bit_generator(self._outer_numpy)
        self._python = random.getstate()
        random.setstate(self._outer_python)
        if self._outer_torch is not None:
            generator = sys.modules["torch"].default_generator
            self._torch = generator.get_state()
            generator.set_state(self._outer_torch)
