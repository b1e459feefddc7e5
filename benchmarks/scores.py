"""The presets' scores on fresh seeds, as a Markdown table. Runs are kept in the working directory.

python benchmarks/scores.py [ENV ...] [OPTIONS]
"""

import argparse
from collections.abc import Iterator

import numpy as np
from scipy.stats import bootstrap, trim_mean
from timing import FIRST_FRESH_SEED, print_table

import trpo_lab

CLASSIC = ["CartPole-v1", "Pendulum-v1", "Acrobot-v1"]
MUJOCO = ["Hopper-v5", "HalfCheetah-v5", "Walker2d-v5", "Swimmer-v5", "Ant-v5"]
_FEWEST_FOR_AN_INTERVAL = 5


def scores(
    envs: list[str], variants: list[str], seeds: int, first_seed: int, episodes: int
) -> Iterator[list[str]]:
    sweep = [
        f"env={','.join(envs)}",
        f"variant={','.join(variants)}",
        f"seed=range({first_seed},{first_seed + seeds})",
        f"eval.episodes={episodes}",
    ]
    points = trpo_lab.train([*sweep, "experiment=scores", "report=false"])
    runs = points.groupby(["env", "variant", "seed"]).last()
    finals = runs.eval_return.fillna(runs.floor)
    yield ["Task", *variants]
    for env in envs:
        yield [env, *(summary(finals[env, variant].to_numpy()) for variant in variants)]


def summary(returns: np.ndarray) -> str:
    """The IQM, with its 95% interval and the worst seed."""
    if len(returns) < _FEWEST_FOR_AN_INTERVAL:
        return "; ".join(f"{each:,.2f}" for each in returns)
    low, high = bootstrap([returns], iqm, method="percentile", rng=0).confidence_interval
    return f"{iqm(returns):,.2f} ({low:,.2f} to {high:,.2f}), worst {returns.min():,.2f}"


def iqm(values: np.ndarray, axis: int = -1) -> float:
    return trim_mean(values, 0.25, axis=axis)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("envs", nargs="*", metavar="ENV", default=CLASSIC + MUJOCO)
    parser.add_argument("--variants", nargs="+", default=["trpo"])
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=FIRST_FRESH_SEED)
    parser.add_argument("--episodes", type=int, default=100, help="of each run's evaluation")
    print_table("scores", scores(**vars(parser.parse_args())))


if __name__ == "__main__":
    main()
