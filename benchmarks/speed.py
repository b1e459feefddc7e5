"""Times this project beside its peers, and prints Markdown tables. docs/performance.md gives the method.

python benchmarks/speed.py [CASE ...] [--repeats N] [--rejax PYTHON]
"""

import argparse
import statistics
import subprocess
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import sb3_peer
from sb3_peer import ZOO, Setup
from scipy.stats import trim_mean
from timing import CORES, EQUAL_WORK, FIRST_FRESH_SEED, SHARES, print_table, shares, spread, time_run

STEPS = 102_400
CLASSIC = ("CartPole-v1", "Pendulum-v1", "Acrobot-v1", "MountainCar-v0", "MountainCarContinuous-v0")
MUJOCO = ("HalfCheetah-v5", "Walker2d-v5", "Swimmer-v5", "Ant-v5")
METHODS = (
    *(
        f"{method} constraint={constraint}"
        for method in (
            "solver=natural",
            "solver=projected",
            "solver=lagrangian",
            "variant=clip",
            "variant=penalty",
        )
        for constraint in ("kl", "l2")
    ),
    "variant=pg",
    "variant=pg advantage=returns",
    "variant=ppo",
    "recipe=textbook rollout.envs=1",
)
LADDER = [2048 * iterations for iterations in (4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512)]
QUICK = {
    "CartPole-v1": ["rollout.envs=8", "solver.damping=0.3", "delta=0.03"],
    "Acrobot-v1": ["rollout.envs=4", "critic.minibatch=128", "gae_lambda=0.93"],
    "Hopper-v5": ["gamma=0.995", "gae_lambda=0.95", "delta=0.08", "solver.cg_steps=15", "policy.log_std=0.3"],
}
"""What is changed in a preset when the budget is short."""


@dataclass(frozen=True)
class Work:
    """Equal work for both sides. SB3 trains one seed a core for `peer_steps`, and is scaled up."""

    label: str
    peer: Setup
    runs: int
    steps: int = STEPS
    peer_steps: int = STEPS
    overrides: Sequence[str] = ()
    cores: int = len(CORES)


def equal_work(works: Sequence[Work], repeats: int) -> Iterator[list[str]]:
    yield ["Work", "Seconds", "Steps/s", "SB3 steps/s", "Ratio", "Memory, GB", *SHARES]
    for work in works:
        asked = [f"env={work.peer.env}", f"steps={work.steps}", f"seed=range({work.runs})"]
        timings, peers = [], []
        for _ in range(repeats):
            timings.append(time_run([*asked, *EQUAL_WORK, *work.overrides], CORES[: work.cores]))
            peers.append(sb3_peer.steps_per_second(work.peer, work.peer_steps, work.cores))
        rates = [timing.steps / timing.seconds for timing in timings]
        yield [
            work.label,
            f"{statistics.median(timing.seconds for timing in timings):.1f}",
            f"{statistics.median(rates):,.0f}",
            f"{statistics.median(peers):,.0f}",
            spread([ours / theirs for ours, theirs in zip(rates, peers, strict=True)]),
            f"{max(timing.peak_bytes for timing in timings) / 1e9:.2f}",
            *shares(timings),
        ]


def time_to_score(
    env: str, score: float, seeds: int, peer_seeds: int, ladder: list[int], repeats: int
) -> Iterator[list[str]]:
    """Each side's smallest budget at which the IQM reaches `score`. Only that rung's time counts."""
    yield ["Task", "Steps", "IQM", "Seconds", "SB3 steps", "SB3 IQM", "SB3 seconds", "Ratio"]
    first = FIRST_FRESH_SEED
    for steps in ladder:
        asked = [f"env={env}", f"steps={steps}", f"seed=range({first},{first + seeds})", *QUICK[env]]
        if (ours := time_run(asked)).iqm >= score:
            break
    our_seconds = [ours.seconds, *(time_run(asked).seconds for _ in range(repeats - 1))]
    seconds, scores = np.array(sb3_peer.climb(ZOO[env], range(first, first + peer_seeds), ladder)).T
    iqms = trim_mean(scores, 0.25, axis=1)
    rung = next((place for place, iqm in enumerate(iqms) if iqm >= score), -1)
    theirs = seconds[rung] * seeds / len(CORES)
    # If SB3 passes at the first rung it might have passed sooner; if at none, it needs longer.
    bound = {0: "at most ", -1: "over "}.get(rung, "")
    ratio = bound + spread([each / mine for each in theirs for mine in our_seconds])
    yield [
        f"{seeds} seeds to {score:,} on {env}",
        *(f"{steps:,}", f"{ours.iqm:,.0f}", f"{statistics.median(our_seconds):.1f}"),
        *(f"{ladder[rung]:,}", f"{iqms[rung]:,.0f}", f"{np.median(theirs):.0f}"),
        ratio if ours.iqm >= score else "not reached",
    ]


def against_rejax(python: str | None, repeats: int) -> Iterator[list[str]]:
    if python is None:
        raise SystemExit("Give --rejax the Python of an environment that has rejax; see rejax_peer.py.")
    yield ["Work", "Seconds", "rejax seconds", "Ratio"]
    ppo = ["variant=ppo", "variant.epochs=5", "variant.minibatch=512", f"steps={STEPS}", "seed=range(32)"]
    peer, ours, theirs = [python, Path(__file__).with_name("rejax_peer.py")], [], []
    for _ in range(repeats):
        ours.append(time_run([*ppo, *EQUAL_WORK]).seconds)
        theirs.append(float(subprocess.run(peer, capture_output=True, check=True).stdout))
    medians = [f"{statistics.median(seconds):.1f}" for seconds in (ours, theirs)]
    yield ["PPO, 32 seeds", *medians, spread([b / a for a, b in zip(ours, theirs, strict=True)])]


def shapes() -> list[Work]:
    pole = Setup("CartPole-v1")

    def network(widths: list[int]) -> tuple[Setup, list[str]]:
        overrides = [f"{name}.hidden={widths}" for name in ("policy", "critic")]
        return pole.changed(policy_kwargs={"net_arch": widths}), overrides

    (wide, widened), (linear, narrowed) = network([256, 256]), network([])
    return [
        Work("256-wide layers", wide, 8, 40_960, 20_480, widened),
        Work("linear policy and critic", linear, 60, STEPS, 40_960, narrowed),
        Work("16,000-step batches", pole.changed(n_steps=1000), 20, 96_000, 48_000, ["rollout.steps=1000"]),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    pole = Setup("CartPole-v1")
    works = {
        "main": [Work("30 runs, CartPole-v1", pole, 30)],
        "classic": [Work(f"120 runs, {env}", Setup(env), 120) for env in CLASSIC],
        "hopper": [Work("8 runs of 204,800 steps, Hopper-v5", Setup("Hopper-v5"), 8, 2 * STEPS)],
        "single": [Work("1 run of 1M steps, CartPole-v1, one core", pole, 1, 1_000_000, 4 * STEPS, cores=1)],
        "methods": [Work(f"`{each}`", pole, 16, STEPS // 2, 20_480, each.split()) for each in METHODS],
        "environments": [
            *(Work(env, Setup(env), 16, STEPS // 2, 20_480) for env in ("FrozenLake-v1", "Point-v0")),
            *(Work(env, Setup(env), 4, STEPS // 2, 20_480) for env in ("LunarLander-v3", *MUJOCO)),
        ],
        "shapes": shapes(),
        "many": [Work("5,000 runs of 8,192 steps", pole, 5000, 8192)],
    }
    cases: dict[str, Callable[[], Iterator[list[str]]]] = {
        **{name: lambda listed=listed: equal_work(listed, options.repeats) for name, listed in works.items()},
        "cartpole-score": lambda: time_to_score("CartPole-v1", 475, 30, 10, LADDER[:7], options.repeats),
        "acrobot-score": lambda: time_to_score("Acrobot-v1", -90, 30, 8, LADDER[2:7], options.repeats),
        "hopper-score": lambda: time_to_score("Hopper-v5", 2500, 10, 4, LADDER[6:10], options.repeats),
        "rejax": lambda: against_rejax(options.rejax, options.repeats),
    }
    parser.add_argument("cases", nargs="*", metavar="CASE", default=["main"], help=", ".join(cases))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--rejax", metavar="PYTHON")
    options = parser.parse_args()
    if unknown := set(options.cases) - cases.keys():
        parser.error(f"no case {min(unknown)}; choose from {', '.join(cases)}")
    for name in options.cases:
        print_table(name, cases[name]())


if __name__ == "__main__":
    main()
