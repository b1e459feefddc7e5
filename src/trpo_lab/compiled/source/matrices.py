"""Products, inverses and orthogonal rows."""

from typing import Any

from trpo_lab.compiled.layout import LANES
from trpo_lab.compiled.source.lanes import WIDE, fma, like, load, load_wide, prefetch, sqrt, store
from trpo_lab.compiled.source.language import ONE, YES, Doubles, Reals, inlined, kernel, routine
from trpo_lab.compiled.source.sums import dot_of

type Rows = tuple[Reals, int]
"""A matrix: its first element, and the distance between its rows."""
type Strided = tuple[Reals, int, int]
"""The same, and the distance between its columns."""
type Ahead = tuple[Reals, Reals, int]
"""Two places that will be needed next, and the length of each. They are fetched while the arithmetic runs."""


@inlined
def nothing_ahead(anywhere: Reals) -> Ahead:
    return anywhere, anywhere, 0 * ONE


def _panel(load: Any) -> Any:
    """As many columns of a product as `load` takes. Four rows at a time are held in registers."""

    def multiply(
        out: Rows, base: Rows, left: Strided, right: Rows, rows: int, inner: int, column: int, ahead: Ahead
    ) -> None:
        last, zero = rows - 1, like(load(right[0]), 0.0)
        one, other, pace = ahead
        for r0 in range(0, rows, 4):
            r1, r2, r3 = min(r0 + 1, last), min(r0 + 2, last), min(r0 + 3, last)  # the last may be repeated
            a, b, step = left[0], right[0] + column, left[1]
            c0 = c1 = c2 = c3 = zero
            for _ in range(inner):
                some = load(b)
                prefetch(one)
                prefetch(other)
                one, other = one + pace, other + pace
                c0, c1 = fma(some, a[r0 * step], c0), fma(some, a[r1 * step], c1)
                c2, c3 = fma(some, a[r2 * step], c2), fma(some, a[r3 * step], c3)
                a, b = a + left[2], b + right[1]
            a, step = base[0] + column, base[1]
            if step >= 0:
                c0, c1 = c0 + load(a + r0 * step), c1 + load(a + r1 * step)
                c2, c3 = c2 + load(a + r2 * step), c3 + load(a + r3 * step)
            a, step = out[0] + column, out[1]
            store(a + r0 * step, c0)
            store(a + r1 * step, c1)
            store(a + r2 * step, c2)
            store(a + r3 * step, c3)

    return inlined(multiply)


_wide_panel, _narrow_panel = _panel(load_wide), _panel(load)
NO_BASE = -ONE
"""In place of the distance between a base's rows."""


@routine
def product(
    out: Rows, base: Rows, left: Strided, right: Rows, rows: int, inner: int, width: int, ahead: Ahead
) -> None:
    """out = left × right + base, where `width` is padded. `base` may be `out`."""
    wide, steps = width - width % WIDE, (rows + 3) // 4 * inner
    pace = min(LANES, ahead[2] // max(1, steps * (width // WIDE + width % WIDE // LANES)))
    one, other = ahead[0], ahead[1]
    for column in range(0, wide, WIDE):
        _wide_panel(out, base, left, right, rows, inner, column, (one, other, pace))
        one, other = one + pace * steps, other + pace * steps
    for column in range(wide, width, LANES):
        _narrow_panel(out, base, left, right, rows, inner, column, (one, other, pace))
        one, other = one + pace * steps, other + pace * steps


@kernel
def products(
    left: Reals,
    right: Reals,
    results: Reals,
    runs: int,
    rows: int,
    inner: int,
    width: int,
    is_transposed: int,
) -> None:
    """`left` is [run, row, inner], or [run, inner, row] if it `is_transposed`."""
    for run in range(runs):
        out, a, b = results + run * rows * width, left + run * rows * inner, right + run * inner * width
        given = (a, ONE, rows) if is_transposed else (a, inner, ONE)
        product((out, width), (out, NO_BASE), given, (b, width), rows, inner, width, nothing_ahead(a))


@inlined
def _subtract(row: Doubles, factor: float, other: Doubles, count: int) -> None:
    for place in range(count):
        row[place] -= factor * other[place]


@inlined
def _scale(row: Doubles, factor: float, count: int) -> None:
    for place in range(count):
        row[place] *= factor


@kernel
def orthonormalise(matrix: Doubles, rows: int, count: int) -> None:
    """In place, by the modified Gram-Schmidt process."""
    for row in range(rows):
        this = matrix + row * count
        for earlier in range(row):
            other = matrix + earlier * count
            _subtract(this, dot_of(this, other, count, YES), other, count)
        _scale(this, 1 / sqrt(dot_of(this, this, count, YES)), count)


@kernel
def invert(matrices: Doubles, runs: int, size: int) -> None:
    """In place, by Gauss-Jordan elimination. A dominant diagonal needs no pivoting."""
    for run in range(runs):
        matrix = matrices + run * size * size
        for pivot in range(size):
            lead = matrix + pivot * size
            factor, lead[pivot] = 1 / lead[pivot], 1.0
            _scale(lead, factor, size)
            for row in range(size):
                other = matrix + row * size
                if row != pivot and other[pivot] != 0:
                    factor, other[pivot] = other[pivot], 0.0
                    _subtract(other, factor, lead, size)
