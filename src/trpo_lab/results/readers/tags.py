"""The names under which trainers log returns, whether to a table, TensorBoard, W&B or MLflow.

A tag is listed only if its steps are steps of the environment. Where a run has several, the first is read.
"""

from trpo_lab.results.readers.names import plain

TRAINING = (
    "train/return",
    "rollout/ep_rew_mean",  # SB3
    "monitor/r",
    "charts/episodic_return",  # CleanRL
    "training/returns_stat/mean",  # Tianshou 2 and 1
    "train/returns_stat/mean",
    "env_runners/episode_return_mean",  # RLlib, new and old
    "env_runners/episode_reward_mean",
    "episode_reward_mean",
    "AverageEpRet",  # Spinning Up
    "eprewmean",  # OpenAI Baselines
    "Metrics/EpRet",  # OmniSafe
    "rewards/step",  # rl_games
    "Environment/Cumulative Reward",  # Unity ML-Agents
)
EVALUATION = (
    "eval/return",
    "evaluations/results",  # SB3
    "eval/mean_reward",
    "eval_monitor/r",
    "eval/episodic_return",  # CleanRL
    "test/returns_stat/mean",  # Tianshou
    "evaluation/env_runners/episode_return_mean",  # RLlib
    "evaluation/env_runners/episode_reward_mean",
    "evaluation/episode_reward_mean",
    "AverageTestEpRet",  # Spinning Up
    "eval_eprewmean",  # OpenAI Baselines
)
KINDS = {"train/return": TRAINING, "eval/return": EVALUATION}
"""Our two names stand for every trainer's, so that one `--metric` fits both sides of a report."""
_EVALUATIONS = frozenset(map(plain, ("eval_return", *EVALUATION)))


def is_evaluation(tag: str | None) -> bool:
    return tag is not None and plain(tag) in _EVALUATIONS


def is_return(tag: str) -> bool:
    """Only a return lies on its environment's floor and reference."""
    return is_evaluation(tag) or plain(tag) in map(plain, ("return", *TRAINING))
