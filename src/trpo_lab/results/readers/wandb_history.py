"""One run's history from Weights & Biases, as `run.history().to_csv(…)` saves it."""

from trpo_lab.results.readers.progress import Progress

# `_step` only counts calls to `log`, unless the trainer passed its steps; then the user can name it.
FORMAT = Progress("W&B history", marks=("_runtime", "_timestamp"), steps=("global_step",))
recognises, read = FORMAT.recognises, FORMAT.read
