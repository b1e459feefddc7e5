"""Sums in one fixed order."""

from trpo_lab.compiled.layout import LANES
from trpo_lab.compiled.source.lanes import fma, fold, like, load, widen
from trpo_lab.compiled.source.language import NO, YES, Doubles, Reals, inlined, kernel


@inlined
def dot_of(left: Reals, right: Reals, count: int, is_product: bool) -> float:
    """Σ left · right, or else Σ left, in doubles."""
    whole, total = count - count % LANES, 0.0
    if whole:
        partial = like(widen(load(left)), 0.0)
        for place in range(0, whole, LANES):
            some = widen(load(left + place))
            partial = fma(some, widen(load(right + place)), partial) if is_product else partial + some
        total = fold(partial)
    for place in range(whole, count):
        total += like(1.0, left[place]) * right[place] if is_product else left[place]
    return total


@kernel
def dots(left: Reals, right: Reals, results: Reals, rows: int, count: int) -> None:
    for row in range(rows):
        results[row] = dot_of(left + row * count, right + row * count, count, YES)


@kernel
def totals(values: Reals, results: Reals, rows: int, count: int, columns: int) -> None:
    """[row, count, column] -> [row, column]. With 0 columns that axis is absent, and sums are in doubles."""
    for row in range(rows):
        if not columns:
            results[row] = dot_of(values + row * count, values, count, NO)
            continue
        first, result = values + row * count * columns, results + row * columns
        for column in range(columns):
            result[column] = 0
        for place in range(count):
            for column in range(columns):
                result[column] += first[place * columns + column]


@kernel
def scan(
    values: Doubles, decay: Doubles, before: Doubles, results: Doubles, rows: int, count: int, backwards: int
) -> None:
    for row in range(rows):
        total = before[row]
        for step in range(count):
            place = row * count + (count - 1 - step if backwards else step)
            results[place] = total = values[place] + decay[place] * total
