"""Elementary functions. All but tanh are Taylor series in doubles, good to a few units in the last place."""

import math
from collections.abc import Callable
from typing import Any

from trpo_lab.compiled.source import lanes
from trpo_lab.compiled.source.lanes import bits_of, clamp, fma, from_bits, like
from trpo_lab.compiled.source.language import Reals, inlined, kernel

_ROUNDER = 1.5 * 2**52
"""Added to a double, it rounds it to an integer and leaves that in the lowest bits."""
# The first of each pair has so few bits that its multiples are exact, and the second is what that leaves.
_LN2, _LN2_REST = 0.6931471803691238, 1.9082149292705877e-10
_QUARTER_TURN, _QUARTER_TURN_REST = 1.5707963267341256, 6.077100506506192e-11
_MANTISSA, _BIAS, _BITS_OF_ROOT_HALF = 52, 1023, 0x3FE6A09E667F3BCD
_LEAST_NORMAL, _LIFT = 2.0**-1022, 54

_EXPM1_OVER_X = tuple(1 / math.factorial(n) for n in range(13, 0, -1))
_ATANH_OVER_X = tuple(1 / n for n in range(21, 0, -2))
_SIN_OVER_X = tuple((-1) ** n / math.factorial(2 * n + 1) for n in range(8, -1, -1))
_COS = tuple((-1) ** n / math.factorial(2 * n) for n in range(8, -1, -1))
# tanh(x) / x as a ratio of polynomials in x², fitted to a relative error of 1.4e-7.
_TANH_ABOVE = (1.15779746e-05, 0.00296515097, 0.12938983, 1.0)
_TANH_BELOW = (2.50650144e-07, 0.00024064637, 0.0238738031, 0.462722447, 1.0)
_TANH_IS_FLAT = 7.9


@inlined
def _polynomial(x: Any, coefficients: tuple[float, ...]) -> Any:
    """The highest power's comes first."""
    value = like(x, coefficients[0])
    for place in range(1, len(coefficients)):
        value = fma(value, x, coefficients[place])
    return value


@inlined
def nearest(x: float) -> float:
    return (x + _ROUNDER) - _ROUNDER


@inlined
def _reduce(x: float, period: float, period_rest: float) -> tuple[int, float]:
    """k and r, where x = k · period + r and r is within half a period of 0."""
    count = nearest(x * (1 / period))
    return bits_of(count + _ROUNDER) - bits_of(_ROUNDER), x - count * period - count * period_rest


@inlined
def _exp_and_expm1(x: float) -> tuple[float, float]:
    twos, rest = _reduce(clamp(x, -746.0, 710.0), _LN2, _LN2_REST)
    rise, half = rest * _polynomial(rest, _EXPM1_OVER_X), twos >> 1
    # In two halves, since 2ᵏ itself may be out of range.
    power = (1 + rise) * from_bits(half + _BIAS << _MANTISSA) * from_bits(twos - half + _BIAS << _MANTISSA)
    return power, rise if twos == 0 else power - 1


@inlined
def exp(x: float) -> float:
    return _exp_and_expm1(x)[0]


@inlined
def expm1(x: float) -> float:
    return _exp_and_expm1(x)[1]


@inlined
def log(x: float) -> float:
    """log(2ᵏm) = k log 2 + 2 atanh((m − 1) / (m + 1)), with m between √½ and √2."""
    is_tiny = x < _LEAST_NORMAL
    bits = bits_of(x * (1 << _LIFT) if is_tiny else x)
    twos = bits - _BITS_OF_ROOT_HALF >> _MANTISSA
    mantissa = from_bits(bits - (twos << _MANTISSA))
    ratio, count = (mantissa - 1) / (mantissa + 1), float(twos - _LIFT * is_tiny)
    value: float = count * _LN2 + (count * _LN2_REST + 2 * ratio * _polynomial(ratio * ratio, _ATANH_OVER_X))
    at_the_edge = -math.inf if x == 0 else x if x > 0 else math.nan
    return value if (x > 0) & (x < math.inf) else at_the_edge


@inlined
def sin_and_cos(x: float) -> tuple[float, float]:
    quarters, rest = _reduce(x, _QUARTER_TURN, _QUARTER_TURN_REST)
    sine, cosine = rest * _polynomial(rest * rest, _SIN_OVER_X), _polynomial(rest * rest, _COS)
    sine, cosine = (cosine, -sine) if quarters & 1 else (sine, cosine)
    return (-sine, -cosine) if quarters & 2 else (sine, cosine)


@inlined
def sin(x: float) -> float:
    return sin_and_cos(x)[0]


@inlined
def cos(x: float) -> float:
    return sin_and_cos(x)[1]


@inlined
def fast_tanh(x: Any) -> Any:
    """Of floats or their lanes, within 4e-7."""
    x = clamp(x, -_TANH_IS_FLAT, _TANH_IS_FLAT)
    return x * _polynomial(x * x, _TANH_ABOVE) / _polynomial(x * x, _TANH_BELOW)


def _of_each(function: Callable[[float], float]) -> None:
    def apply(values: Reals, results: Reals, count: int) -> None:
        for place in range(count):
            results[place] = function(like(1.0, values[place]))

    apply.__name__ = function.__name__
    kernel(apply)


for _function in (exp, expm1, log, cos):
    _of_each(_function)


@kernel
def sqrt(values: Reals, results: Reals, count: int) -> None:
    """Torch's may be MKL's, which is not always the nearest number."""
    for place in range(count):
        results[place] = lanes.sqrt(values[place])


@kernel
def tanh(values: Reals, results: Reals, count: int) -> None:
    """Floats get the layers' own, and doubles one of their precision."""
    for place in range(count):
        x = values[place]
        if like(x, 1 + 1e-12) == 1:
            results[place] = fast_tanh(x)
        else:
            rise = expm1(2 * clamp(like(1.0, x), -20.0, 20.0))
            results[place] = rise / (rise + 2)
