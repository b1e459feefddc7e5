"""Taking samples in another order."""

from trpo_lab.compiled.source.language import Integers, Reals, kernel


@kernel
def take(
    values: Reals, order: Integers, results: Reals, runs: int, rows: int, samples: int, width: int
) -> None:
    """[run, row, sample, width], in the `order` [run, sample]."""
    for row in range(runs * rows):
        given, out = values + row * samples * width, results + row * samples * width
        places = order + row // rows * samples
        if width <= 8:
            for column in range(width):
                for sample in range(samples):
                    out[sample * width + column] = given[places[sample] * width + column]
            continue
        for sample in range(samples):
            for column in range(width):
                out[sample * width + column] = given[places[sample] * width + column]
