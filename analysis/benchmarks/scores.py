"""The presets' scores on fresh seeds, as a Markdown table. Runs are kept in the working directory.

python analysis/benchmarks/scores.py [ENV ...]
"""

import sys
from collections.abc import Iterator

import numpy as np
from scipy.stats import bootstrap, trim_mean
from timing import print_table

import trpo_lab

CLASSIC = ["CartPole-v1", "Pendulum-v1", "Acrobot-v1"]
MUJOCO = ["Hopper-v5", "HalfCheetah-v5", "Walker2d-v5", "Swimmer-v5", "Ant-v5"]


def scores(envs: list[str]) -> Iterator[list[str]]:
    sweep = [f"env={','.join(envs)}", "seed=range(1000,1010)", "eval.episodes=100", "experiment=scores"]
    runs = trpo_lab.train([*sweep, "report=false"]).groupby(["env", "seed"]).last()
    yield ["Task", "IQM", "95% interval", "Worst seed"]
    for env in envs:
        returns = runs.loc[env].eval_return.fillna(runs.loc[env].floor).to_numpy()
        resampled = bootstrap([returns], iqm, method="percentile", rng=0).confidence_interval
        yield [
            env,
            f"{iqm(returns):,.1f}",
            f"{resampled.low:,.1f} to {resampled.high:,.1f}",
            f"{returns.min():,.1f}",
        ]


def iqm(values: np.ndarray, axis: int = -1) -> float:
    return trim_mean(values, 0.25, axis=axis)


if __name__ == "__main__":
    print_table("scores", scores(sys.argv[1:] or CLASSIC + MUJOCO))
