"""The sizes, codes and table columns on which the kernels and their callers agree."""

LANES = 16
"""The partial sums of a long sum, on every processor. A layer is padded to a multiple of it."""
PIECE = 64
"""The samples that pass through a network together. A gradient is summed piece by piece."""

TANH, RELU, ELU = range(3)

# A network is a table of integers: this heading, and then a row for each layer.
DEPTH, ACTIVATION, FEATURES, OUTPUTS, SIZE, PACKED_SIZE, HELD, HEADING = range(8)
INPUTS, UNITS, FIRST_WEIGHT, FIRST_PACKED, FIRST_HELD, ROW = range(6)

CARTPOLE, PENDULUM, ACROBOT, MOUNTAIN_CAR, CONTINUOUS_MOUNTAIN_CAR, FROZEN_LAKE, POINT = range(7)

# A task is a table of integers, and one of doubles that goes on with its own constants.
KIND, VARIABLES, OBSERVED, TIME_LIMIT, IS_DISCRETE = range(5)
ACTION_SCALE, ACTION_LIMIT, OWN_CONSTANTS = range(3)


def padded(width: int) -> int:
    return (width + LANES - 1) // LANES * LANES
