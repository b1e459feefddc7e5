"""Times the whole command beside an earlier release and beside RLtools. docs/performance.md gives the method.

python benchmarks/peers.py release PYTHON [CASE ...]    # that of an environment which has the release
python benchmarks/peers.py rltools PROGRAM              # see rltools_peer.cpp
"""

import argparse
import os
import statistics
import subprocess
from collections.abc import Iterator

from timing import CORES, EQUAL_WORK, RUN, SHARES, Timing, print_table, shares, spread, time_run

STEPS = "steps=102400"
CASES = {
    "main": ["-m", "variant=trpo,clip,penalty"],
    **{
        name: [f"env={env}", "seed=range(120)", STEPS, *EQUAL_WORK]
        for name, env in {"cartpole": "CartPole-v1", "acrobot": "Acrobot-v1", "car": "MountainCar-v0"}.items()
    },
    "single": ["seed=0", "steps=1000000", *EQUAL_WORK],
    "textbook": ["recipe=textbook"],
    "hopper": ["env=Hopper-v5", "seed=range(8)", "steps=204800", *EQUAL_WORK],
    "wide": [
        "seed=range(8)",
        "steps=40960",
        *EQUAL_WORK[:-2],
        "policy.hidden=[200,100]",
        "critic.hidden=[256,256]",
    ],
}
PPO = ["variant=ppo", "env=Pendulum-v1", "seed=range(120)", STEPS, "rollout.envs=16", "rollout.steps=128"]
PPO += ["variant.epochs=5", "variant.minibatch=256", "critic.epochs=5", "critic.minibatch=256"]


def rate(timing: Timing) -> float:
    return timing.steps / timing.seconds


def against_release(python: str, cases: list[str], repeats: int) -> Iterator[list[str]]:
    yield ["Case", "Seconds", "Steps/s", "Its steps/s", "Ratio", "Memory, GB", "Its", *SHARES]
    for name in cases or CASES:
        pairs = [
            (time_run(CASES[name]), time_run(CASES[name], program=[python, *RUN[1:]])) for _ in range(repeats)
        ]
        ours, theirs = zip(*pairs, strict=True)
        yield [
            name,
            f"{statistics.median(each.seconds for each in ours):.1f}",
            *(f"{statistics.median(map(rate, side)):,.0f}" for side in (ours, theirs)),
            spread([rate(new) / rate(old) for new, old in pairs], ".2f"),
            *(f"{max(each.peak_bytes for each in side) / 1e9:.2f}" for side in (ours, theirs)),
            *shares(ours),
        ]


def against_rltools(program: str, repeats: int) -> Iterator[list[str]]:
    """One process of the peer's a core."""

    def peers_rate() -> float:
        variables = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
        started = [subprocess.Popen([program], env=variables, stdout=subprocess.PIPE) for _ in CORES]
        return sum(float(each.communicate()[0]) for each in started)

    yield ["Seconds", "Steps/s", "RLtools steps/s", "Ratio", *SHARES]
    ours, theirs = zip(
        *((time_run(PPO), statistics.mean(peers_rate() for _ in range(4))) for _ in range(repeats)),
        strict=True,
    )
    yield [
        f"{statistics.median(each.seconds for each in ours):.1f}",
        *(f"{statistics.median(side):,.0f}" for side in (map(rate, ours), theirs)),
        spread([rate(each) / peer for each, peer in zip(ours, theirs, strict=True)], ".2f"),
        *shares(ours),
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("peer", choices=["release", "rltools"])
    parser.add_argument("program")
    parser.add_argument("cases", nargs="*", choices=CASES)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    if options.peer == "release":
        print_table("release", against_release(options.program, options.cases, options.repeats))
    else:
        print_table("rltools", against_rltools(options.program, options.repeats))
