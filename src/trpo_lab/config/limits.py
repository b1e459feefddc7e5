"""The largest inputs that are accepted. docs/configuration.md states them."""

from trpo_lab.errors import UserError

MAX_RUNS = 100_000
MAX_LAYERS = 32
MAX_WIDTH = 8_192
MAX_BATCH = 10_000_000
"""Environment steps an iteration."""
MAX_EPISODES = 100_000
MAX_NESTING = 32
"""Of lists and mappings, in a YAML file or an override."""
MAX_ALIASED_VALUES = 10_000
"""That one YAML file's aliases stand for, in all."""
MAX_INTERPOLATIONS = 2_000
"""Times that a `${…}` is followed, in resolving one run's config."""
LARGEST_RETURN = 1e100
"""Sums of squares of anything smaller stay finite. MLflow stores infinity as the largest float."""
SMALLEST_SPAN = 1e-50
"""From floor to reference. It keeps the squares of normalised scores finite too."""


def check_scale(env: str, floor: float, reference: float) -> None:
    if reference - floor < SMALLEST_SPAN or max(-floor, reference) > LARGEST_RETURN:
        raise UserError(
            f"{env} has an env.floor of {floor:g} and an env.reference of {reference:g}. The reference must "
            f"lie above the floor, by {SMALLEST_SPAN:g} or more, and both within ±{LARGEST_RETURN:g}."
        )
