"""One random stream for each copy, held in a single integer: SplitMix64 (Steele, Lea and Flood, 2014).

The n-th number of a stream is a hash of `key + n·GAMMA`, so any subset of the copies draws in a few array
operations. The arithmetic is signed because torch has little support for uint64; the bits are the same.
"""

from trpo_lab.envs.programs.base import Array, Library


def _signed(word: int) -> int:
    return (word + 2**63) % 2**64 - 2**63


GAMMA = _signed(0x9E3779B97F4A7C15)
MIXERS = ((30, _signed(0xBF58476D1CE4E5B9)), (27, _signed(0x94D049BB133111EB)))


def _high_bits(word: Array, dropped: int) -> Array:
    """An unsigned right shift."""
    return (word >> dropped) & (2 ** (64 - dropped) - 1)


class Uniform:
    """Draws `count` numbers at a time from each chosen stream."""

    def __init__(self, xp: Library, count: int) -> None:
        self._xp = xp
        self._offsets = xp.arange(1, count + 1, dtype=xp.int64)[:, None] * GAMMA
        self._stride = _signed(count * GAMMA)

    def draw(self, streams: Array, which: Array) -> Array:
        """Advance `streams[which]` (int64 [copy]). Returns float64 [draw, copy] in [0, 1)."""
        chosen = streams[which]
        word = chosen + self._offsets
        streams[which] = chosen + self._stride
        for shift, multiplier in MIXERS:
            word ^= _high_bits(word, shift)
            word *= multiplier
        word ^= _high_bits(word, 31)
        return self._xp.asarray(_high_bits(word, 11), dtype=self._xp.float64) * 2.0**-53
