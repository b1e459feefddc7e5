"""A dense network on one piece of one run's samples, which stays in the cache from layer to layer.

`net` is the table of `layout`. Weights are first packed: a hidden layer's as [input, padded unit] and then
its bias, and the last layer's as [unit, padded input] and then its bias. `hidden` is [sample, held]: the
hidden layers side by side, each padded with zeros; or, where there is none, the features.
"""

import numpy as np

from trpo_lab.compiled import layout
from trpo_lab.compiled.layout import (
    ACTIVATION,
    DEPTH,
    FEATURES,
    FIRST_HELD,
    FIRST_PACKED,
    FIRST_WEIGHT,
    HEADING,
    HELD,
    INPUTS,
    LANES,
    RELU,
    ROW,
    TANH,
    UNITS,
)
from trpo_lab.compiled.source.elementary import expm1, fast_tanh
from trpo_lab.compiled.source.lanes import clamp, fma, fold, like, load, store
from trpo_lab.compiled.source.language import NO, ONE, Floats, Integers, inlined, routine
from trpo_lab.compiled.source.matrices import Ahead, Rows, Strided, nothing_ahead, product

padded = inlined(layout.padded)


@inlined
def layer_of(net: Integers, number: int) -> Integers:
    return net + HEADING + ROW * number


@routine
def copy(out: Strided, source: Strided, rows: int, columns: int) -> None:
    for row in range(rows):
        to, given = out[0] + row * out[1], source[0] + row * source[1]
        whole = columns - columns % LANES if out[2] == 1 and source[2] == 1 else 0
        for column in range(0, whole, LANES):
            store(to + column, load(given + column))
        for column in range(whole, columns):
            to[column * out[2]] = given[column * source[2]]


@routine
def clear(values: Floats, count: int) -> None:
    for place in range(count):
        values[place] = 0


@routine
def repack(net: Integers, flat: Floats, packed: Floats, unpack: bool) -> None:
    """Copies the weights one way or the other. The padding is left as it is."""
    for number in range(net[DEPTH]):
        layer = layer_of(net, number)
        inputs, units, first = layer[INPUTS], layer[UNITS], packed + layer[FIRST_PACKED]
        is_last = number == net[DEPTH] - 1
        for row, rows in ((0, inputs), (inputs, 1)):
            loose = flat + layer[FIRST_WEIGHT] + row * units, units, ONE
            tight = first + row * padded(units), padded(units), ONE
            if is_last:
                tight = (first + units * padded(inputs), ONE, ONE) if row else (first, ONE, padded(inputs))
            copy(loose if unpack else tight, tight if unpack else loose, rows, units)


@inlined
def inputs_of(net: Integers, number: int, features: Floats, hidden: Floats) -> Rows:
    if number == 0 and net[DEPTH] > 1:
        return features, net[FEATURES]
    return hidden + layer_of(net, max(number - 1, 0))[FIRST_HELD], net[HELD]


@inlined
def during(net: Integers, number: int, ahead: Ahead) -> Ahead:
    """Only the last hidden layer fetches ahead, since the first is usually too small to hide it."""
    return ahead if number == net[DEPTH] - 2 else nothing_ahead(ahead[0])


@routine
def affine(layer: Integers, packed: Floats, inputs: Rows, out: Rows, count: int, ahead: Ahead) -> None:
    """A hidden layer's pre-activations."""
    weight, width = packed + layer[FIRST_PACKED], padded(layer[UNITS])
    bias = weight + layer[INPUTS] * width, 0 * ONE
    product(out, bias, (inputs[0], inputs[1], ONE), (weight, width), count, layer[INPUTS], width, ahead)


@inlined
def short_dot(left: Floats, right: Floats, width: int) -> float:
    partial = load(left) * load(right)
    for place in range(LANES, width, LANES):
        partial = fma(load(left + place), load(right + place), partial)
    total: float = fold(partial)
    return total


@routine
def last_affine(net: Integers, packed: Floats, inputs: Rows, out: Rows, count: int, adds: bool) -> None:
    """Sets `out` [output, sample] to the last layer's, or else `adds` that to it without the bias."""
    layer = layer_of(net, net[DEPTH] - 1)
    weight, width = packed + layer[FIRST_PACKED], padded(layer[INPUTS])
    for unit in range(layer[UNITS]):
        row, bias = out[0] + unit * out[1], weight[layer[UNITS] * width + unit]
        for sample in range(count):
            total = short_dot(inputs[0] + sample * inputs[1], weight + unit * width, width)
            row[sample] = total + (row[sample] if adds else bias)


@routine
def _activate(kind: int, values: Rows, count: int, width: int) -> None:
    for sample in range(count):
        row = values[0] + sample * values[1]
        if kind == TANH:
            for place in range(0, width, LANES):
                store(row + place, fast_tanh(load(row + place)))
        elif kind == RELU:
            for place in range(0, width, LANES):
                store(row + place, clamp(load(row + place), 0.0, np.inf))
        else:
            for place in range(width):
                row[place] = row[place] if row[place] > 0 else expm1(like(1.0, row[place]))


@routine
def forward_piece(
    net: Integers, packed: Floats, features: Floats, hidden: Floats, out: Rows, count: int, ahead: Ahead
) -> None:
    last, held = net[DEPTH] - 1, net[HELD]
    if last == 0:
        clear(hidden, count * held)
        copy((hidden, held, ONE), (features, net[FEATURES], ONE), count, net[FEATURES])
    for number in range(last):
        layer = layer_of(net, number)
        values = hidden + layer[FIRST_HELD], held
        affine(
            layer, packed, inputs_of(net, number, features, hidden), values, count, during(net, number, ahead)
        )
        _activate(net[ACTIVATION], values, count, padded(layer[UNITS]))
    last_affine(net, packed, inputs_of(net, last, features, hidden), out, count, NO)
