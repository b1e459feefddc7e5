"""OpenAI Baselines' progress.csv, of `trpo_mpi`, `ppo1` and `ppo2`."""

from trpo_lab.results.readers.progress import Progress

FORMAT = Progress(
    "Baselines progress",
    marks=("eprewmean",),
    steps=("misc/total_timesteps", "total_timesteps", "TimestepsSoFar"),
    nan_is_a_gap=True,
)
recognises, read = FORMAT.recognises, FORMAT.read
