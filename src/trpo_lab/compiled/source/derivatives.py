"""A dense network's derivatives on one piece of one run's samples. `layers` has the layouts.

`changes` is laid out as `hidden`. So are `slopes`, one for each of a few directions in the outputs: how that
direction depends on each pre-activation. Given those, a product with the Jacobian needs no pass from layer to
layer, and so half the arithmetic.
"""

import numpy as np

from trpo_lab.compiled.layout import (
    ACTIVATION,
    DEPTH,
    FIRST_HELD,
    FIRST_PACKED,
    FIRST_WEIGHT,
    HELD,
    INPUTS,
    LANES,
    RELU,
    TANH,
    UNITS,
)
from trpo_lab.compiled.source.lanes import clamp, fma, like, load, store, where_positive
from trpo_lab.compiled.source.language import NO, ONE, YES, Floats, Integers, inlined, routine
from trpo_lab.compiled.source.layers import (
    affine,
    copy,
    during,
    inputs_of,
    last_affine,
    layer_of,
    padded,
    short_dot,
)
from trpo_lab.compiled.source.matrices import NO_BASE, Ahead, Rows, Strided, nothing_ahead, product
from trpo_lab.compiled.source.sums import dot_of

type Piece = tuple[Floats, Floats, Floats, int]
"""Its features, hidden layers and changes, and how many samples it has."""
type Slopes = tuple[Floats, int, int]
"""The first direction's, the distance to the next, and how many there are, which may be none."""


@inlined
def _next(net: Integers, piece: Piece, slopes: Slopes) -> Ahead:
    length = piece[3] * net[HELD]
    return piece[1] + length, slopes[0] + length, length


@routine
def _through(net: Integers, layer: Integers, piece: Piece, sums: Floats) -> None:
    """Multiplies a layer's changes by its activation's slope, and adds them up into `sums`."""
    (_, hidden, changes, count), kind, held = piece, net[ACTIVATION], net[HELD]
    for unit in range(0, padded(layer[UNITS]), LANES):
        total, at = like(load(sums), 0.0), layer[FIRST_HELD] + unit
        for _sample in range(count):
            change, out = load(changes + at), load(hidden + at)
            if kind == TANH:
                change = change * fma(out * -1.0, out, 1.0)
            elif kind == RELU:
                change = where_positive(change, out)
            else:
                change = change * (clamp(out, -np.inf, 0.0) + 1.0)
            store(changes + at, change)
            total, at = total + change, at + held
        store(sums + unit, load(sums + unit) + total)


@routine
def _combine(net: Integers, layer: Integers, piece: Piece, slopes: Slopes, pull: Rows, sums: Floats) -> None:
    """Sets a layer's changes to Σ pull · slope over the directions, and adds them up into `sums`."""
    changes, count, held = piece[2], piece[3], net[HELD]
    for direction in range(slopes[2]):
        slope, factors = slopes[0] + direction * slopes[1], pull[0] + direction * pull[1]
        for sample in range(count):
            first, factor = sample * held + layer[FIRST_HELD], factors[sample]
            for at in range(first, first + padded(layer[UNITS]), LANES):
                some = load(slope + at)
                store(changes + at, fma(some, factor, load(changes + at)) if direction else some * factor)
    for unit in range(0, padded(layer[UNITS]), LANES):
        total = like(load(sums), 0.0)
        for sample in range(count):
            total = total + load(changes + sample * held + layer[FIRST_HELD] + unit)
        store(sums + unit, load(sums + unit) + total)


@routine
def transpose(net: Integers, flat: Floats, transposed: Floats) -> None:
    """Each layer's weight but the first's, as [unit, padded input]."""
    for number in range(1, net[DEPTH]):
        layer = layer_of(net, number)
        out = transposed + layer[FIRST_PACKED], padded(layer[INPUTS]), ONE
        copy(out, (flat + layer[FIRST_WEIGHT], ONE, layer[UNITS]), layer[UNITS], layer[INPUTS])


@routine
def pull_back(
    net: Integers, number: int, transposed: Floats, piece: Piece, pull: Strided, sums: Floats
) -> None:
    """A hidden layer's changes from the next layer's, or for the last one from `pull` [sample, output]."""
    layer, later, changes = layer_of(net, number), layer_of(net, number + 1), piece[2]
    given = pull if number == net[DEPTH] - 2 else (changes + later[FIRST_HELD], net[HELD], ONE)
    out, width = (changes + layer[FIRST_HELD], net[HELD]), padded(layer[UNITS])
    weight = transposed + later[FIRST_PACKED], width
    product(out, (changes, NO_BASE), given, weight, piece[3], later[UNITS], width, nothing_ahead(changes))
    _through(net, layer, piece, sums)


@routine
def vjp_piece(
    net: Integers, transposed: Floats, piece: Piece, slopes: Slopes, pull: Rows, gradient: Floats
) -> None:
    """Adds to the packed `gradient`, given the cotangent `pull` [output, sample]."""
    (features, hidden, changes, count), last = piece, net[DEPTH] - 1
    layer = layer_of(net, last)
    units, width = layer[UNITS], padded(layer[INPUTS])
    out = gradient + layer[FIRST_PACKED], width
    product(
        out,
        out,
        (pull[0], pull[1], ONE),
        inputs_of(net, last, features, hidden),
        units,
        count,
        width,
        nothing_ahead(changes),
    )
    for unit in range(units):
        out[0][units * width + unit] += dot_of(pull[0] + unit * pull[1], pull[0], count, NO)
    for number in range(last - 1, -1, -1):
        layer, inputs = layer_of(net, number), inputs_of(net, number, features, hidden)
        width = padded(layer[UNITS])
        out, change = (gradient + layer[FIRST_PACKED], width), (changes + layer[FIRST_HELD], net[HELD])
        if slopes[2]:
            _combine(net, layer, piece, slopes, pull, out[0] + layer[INPUTS] * width)
        else:
            pull_back(net, number, transposed, piece, (pull[0], ONE, pull[1]), out[0] + layer[INPUTS] * width)
        product(
            out,
            out,
            (inputs[0], ONE, inputs[1]),
            change,
            layer[INPUTS],
            count,
            width,
            during(net, number, _next(net, piece, slopes)),
        )


@routine
def jvp_piece(
    net: Integers, packed: Floats, moved: Floats, piece: Piece, slopes: Slopes, out: Rows, spare: Floats
) -> None:
    """Sets `out` [output, sample] to its rate of change as the packed weights move along `moved`."""
    (features, hidden, changes, count), last, held = piece, net[DEPTH] - 1, net[HELD]
    for number in range(last):
        layer = layer_of(net, number)
        change, width = (changes + layer[FIRST_HELD], held), padded(layer[UNITS])
        affine(
            layer,
            moved,
            inputs_of(net, number, features, hidden),
            change,
            count,
            during(net, number, _next(net, piece, slopes)),
        )
        if slopes[2]:
            continue
        if number:
            earlier = changes + layer_of(net, number - 1)[FIRST_HELD], held, ONE
            weight = packed + layer[FIRST_PACKED], width
            product(change, change, earlier, weight, count, layer[INPUTS], width, nothing_ahead(changes))
        _through(net, layer, piece, spare)
    last_affine(net, moved, inputs_of(net, last, features, hidden), out, count, NO)
    for direction in range(slopes[2]):
        slope, row = slopes[0] + direction * slopes[1], out[0] + direction * out[1]
        for sample in range(count):
            row[sample] += short_dot(slope + sample * held, changes + sample * held, held)
    if last and not slopes[2]:
        last_affine(net, packed, inputs_of(net, last, features, changes), out, count, YES)
