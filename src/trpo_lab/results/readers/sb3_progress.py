"""Stable-Baselines3's progress.csv and progress.json. Off-policy runs write several rows at one step."""

from trpo_lab.results.readers.progress import Progress

FORMAT = Progress(
    "SB3 progress",
    marks=("time/total_timesteps", "rollout/ep_rew_mean", "eval/mean_reward"),
    steps=("time/total_timesteps",),
)
recognises, read = FORMAT.recognises, FORMAT.read
