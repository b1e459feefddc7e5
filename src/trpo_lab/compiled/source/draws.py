"""Random numbers from SplitMix64 (Steele, Lea and Flood 2014), whose whole state is one word."""

import math

import numpy as np

from trpo_lab.compiled.source.elementary import cos, log
from trpo_lab.compiled.source.lanes import sqrt
from trpo_lab.compiled.source.language import Doubles, Integers, Words, inlined, kernel

_GAMMA = np.uint64(0x9E3779B97F4A7C15)
_FIRST_MIXER, _SECOND_MIXER = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
_GRAIN = 2.0**-53


@inlined
def _word(state: np.uint64, ahead: int) -> np.uint64:
    word = state + np.uint64(ahead + 1) * _GAMMA
    word = (word ^ word >> np.uint64(30)) * _FIRST_MIXER
    word = (word ^ word >> np.uint64(27)) * _SECOND_MIXER
    return word ^ word >> np.uint64(31)


@inlined
def _uniform(state: np.uint64, ahead: int) -> float:
    """In [0, 1)."""
    return float(np.int64(_word(state, ahead) >> np.uint64(11))) * _GRAIN


@inlined
def _normal(state: np.uint64, ahead: int) -> float:
    """From two uniform numbers, by the Box-Muller transform."""
    radius: float = sqrt(-2 * log(1 - _uniform(state, ahead)))
    return radius * cos(math.tau * _uniform(state, ahead + 1))


@inlined
def _advance(stream: Words, draws: int) -> np.uint64:
    """Returns the state before."""
    state: np.uint64 = stream[0]
    stream[0] = state + np.uint64(draws) * _GAMMA
    return state


@inlined
def uniform(stream: Words) -> float:
    return _uniform(_advance(stream, 1), 0)


@inlined
def normal(stream: Words) -> float:
    return _normal(_advance(stream, 2), 0)


@kernel
def branches(streams: Words, results: Words, rows: int, number: int) -> None:
    """Each stream's word of that number, to start another stream with."""
    for row in range(rows):
        results[row] = _word(streams[row], number)


@kernel
def uniforms(streams: Words, results: Doubles, rows: int, count: int) -> None:
    for row in range(rows):
        state = _advance(streams + row, count)
        for place in range(count):
            results[row * count + place] = _uniform(state, place)


@kernel
def normals(streams: Words, results: Doubles, rows: int, count: int) -> None:
    for row in range(rows):
        state = _advance(streams + row, 2 * count)
        for place in range(count):
            results[row * count + place] = _normal(state, 2 * place)


@kernel
def permutations(streams: Words, results: Integers, rows: int, count: int, size: int) -> None:
    """[count, row, size], by the Fisher-Yates shuffle."""
    for number in range(count):
        for row in range(rows):
            order, state = results + (number * rows + row) * size, _advance(streams + row, size)
            for place in range(size):
                order[place] = int(_uniform(state, place) * (place + 1))
            for place in range(size):
                other = order[place]
                order[place] = order[other]
                order[other] = place
