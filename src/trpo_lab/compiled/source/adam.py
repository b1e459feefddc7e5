"""The optimiser's step."""

from trpo_lab.compiled import formulas
from trpo_lab.compiled.source import lanes
from trpo_lab.compiled.source.language import Floats, inlined, kernel

_corrections, _step = inlined(formulas.adam_corrections), inlined(formulas.adam_step)
_sqrt = inlined(lambda x: lanes.sqrt(x))


@kernel
def adam(
    mean: Floats,
    square: Floats,
    mean_bias: Floats,
    square_bias: Floats,
    gradient: Floats,
    lr: Floats,
    out: Floats,
    biases: Floats,
    runs: int,
    size: int,
) -> None:
    """`out` [3, run, parameter] gets the new moments and the step, and `biases` [2, run] the new biases."""
    new_mean, new_square, step = out, out + runs * size, out + 2 * runs * size
    for run in range(runs):
        biases[run], biases[runs + run], rate, unbias = _corrections(
            mean_bias[run], square_bias[run], lr[run]
        )
        for at in range(run * size, (run + 1) * size):
            new_mean[at], new_square[at], step[at] = _step(
                mean[at], square[at], gradient[at], rate, unbias, _sqrt
            )
