"""The largest inputs that are accepted. docs/configuration.md states them."""

MAX_RUNS = 100_000
MAX_LAYERS = 32
MAX_WIDTH = 8_192
MAX_BATCH = 10_000_000
"""Environment steps an iteration."""
MAX_EPISODES = 100_000
