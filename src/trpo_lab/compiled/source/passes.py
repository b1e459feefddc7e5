"""A dense network's passes over every run's samples. `compiled/dense.py` has the tensors' shapes.

`scratch` holds three packings of the weights, and then one piece's hidden layers.
"""

from trpo_lab.compiled.layout import DEPTH, FEATURES, HELD, OUTPUTS, PACKED_SIZE, PIECE, SIZE
from trpo_lab.compiled.source.derivatives import Piece, Slopes, jvp_piece, pull_back, transpose, vjp_piece
from trpo_lab.compiled.source.language import NO, ONE, YES, Floats, Integers, inlined, kernel
from trpo_lab.compiled.source.layers import clear, forward_piece, repack


@kernel
def forward(
    net: Integers,
    weights: Floats,
    features: Floats,
    hidden: Floats,
    output: Floats,
    scratch: Floats,
    runs: int,
    samples: int,
    keeps: int,
) -> None:
    """`hidden` is filled only if it `keeps`."""
    clear(scratch, net[PACKED_SIZE])
    for run in range(runs):
        repack(net, weights + run * net[SIZE], scratch, NO)
        for first in range(0, samples, PIECE):
            at, out = run * samples + first, output + run * net[OUTPUTS] * samples + first
            held = hidden + at * net[HELD] if keeps else scratch + net[PACKED_SIZE]
            count = min(PIECE, samples - first)
            following = held + keeps * count * net[HELD]
            ahead = following, following, count * net[HELD]
            forward_piece(net, scratch, features + at * net[FEATURES], held, (out, samples), count, ahead)


@inlined
def _piece(net: Integers, features: Floats, hidden: Floats, changes: Floats, at: int, left: int) -> Piece:
    return features + at * net[FEATURES], hidden + at * net[HELD], changes, min(PIECE, left)


@inlined
def _slopes(net: Integers, slopes: Floats, directions: int, all_samples: int, at: int) -> Slopes:
    return slopes + at * net[HELD], all_samples * net[HELD], directions


@kernel
def find_slopes(
    net: Integers,
    weights: Floats,
    features: Floats,
    hidden: Floats,
    slopes: Floats,
    pulls: Floats,
    scratch: Floats,
    directions: int,
    runs: int,
    samples: int,
) -> None:
    """For each row of `pulls` [direction, output]."""
    spare = scratch + net[PACKED_SIZE]
    clear(scratch, 2 * net[PACKED_SIZE])
    for run in range(runs):
        transpose(net, weights + run * net[SIZE], scratch)
        for first in range(0, samples, PIECE):
            for direction in range(directions):
                at, pull = run * samples + first, (pulls + direction * net[OUTPUTS], 0 * ONE, ONE)
                out = slopes + (direction * runs * samples + at) * net[HELD]
                piece = _piece(net, features, hidden, out, at, samples - first)
                for number in range(net[DEPTH] - 2, -1, -1):
                    pull_back(net, number, scratch, piece, pull, spare)


@kernel
def jvp(
    net: Integers,
    weights: Floats,
    features: Floats,
    hidden: Floats,
    slopes: Floats,
    tangent: Floats,
    output: Floats,
    scratch: Floats,
    directions: int,
    runs: int,
    samples: int,
) -> None:
    size = net[PACKED_SIZE]
    moved, spare, changes = scratch + size, scratch + 2 * size, scratch + 3 * size
    clear(scratch, 3 * size)
    for run in range(runs):
        repack(net, weights + run * net[SIZE], scratch, NO)
        repack(net, tangent + run * net[SIZE], moved, NO)
        for first in range(0, samples, PIECE):
            at, out = run * samples + first, (output + run * net[OUTPUTS] * samples + first, samples)
            piece = _piece(net, features, hidden, changes, at, samples - first)
            jvp_piece(
                net, scratch, moved, piece, _slopes(net, slopes, directions, runs * samples, at), out, spare
            )


@kernel
def vjp(
    net: Integers,
    weights: Floats,
    features: Floats,
    hidden: Floats,
    slopes: Floats,
    cotangent: Floats,
    gradient: Floats,
    scratch: Floats,
    directions: int,
    runs: int,
    samples: int,
) -> None:
    size = net[PACKED_SIZE]
    packed, changes = scratch + size, scratch + 3 * size
    clear(scratch, size)
    for run in range(runs):
        if not directions:
            transpose(net, weights + run * net[SIZE], scratch)
        clear(packed, size)
        for first in range(0, samples, PIECE):
            at, pull = run * samples + first, (cotangent + run * net[OUTPUTS] * samples + first, samples)
            piece = _piece(net, features, hidden, changes, at, samples - first)
            vjp_piece(net, scratch, piece, _slopes(net, slopes, directions, runs * samples, at), pull, packed)
        repack(net, gradient + run * net[SIZE], packed, YES)
