"""What everything but training costs. Prints Markdown tables; docs/performance.md gives the method.

python benchmarks/overheads.py [start-up] [interfaces] [checkpoints] [study] [driver] [tracking]
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from timing import RUN, SHARES, TRPO_LAB, print_table, shares, spread, time_command, time_run

REPEATS = 3


def start_up() -> Iterator[list[str]]:
    yield ["Command", "Seconds"]
    with tempfile.TemporaryDirectory() as name:
        folders = [Path(tempfile.mkdtemp(dir=name)) for _ in range(REPEATS)]
        yield [
            "`run`, to its first line of progress",
            spread([first_progress(each) for each in folders], ".2f", ""),
        ]
        answers = {"--help": 0, "run --help": 0, "status": 0, "run gamma=2": 2, "run env=Pendulm-v1": 2}
        for arguments, code in (answers | {"run seed=range(100000000)": 2}).items():
            timings = [time_command([*TRPO_LAB, *arguments.split()], each, code=code) for each in folders]
            yield [f"`{arguments}`", spread([each.seconds for each in timings], ".2f", "")]


def first_progress(folder: Path) -> float:
    started = time.perf_counter()
    with subprocess.Popen(RUN, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout is not None
        next(line for line in process.stdout if "ETA" in line)
        seconds = time.perf_counter() - started
        process.stdout.read()
    return seconds


def interfaces() -> Iterator[list[str]]:
    others = {
        "`trpo_lab.train`": [sys.executable, "-c", "import sys, trpo_lab; trpo_lab.train(sys.argv[1:])"],
        "`hydra/launcher=joblib`": [*RUN, "hydra/launcher=joblib"],
    }
    yield ["Sweep", "The command, s", *(f"{name}, times as long" for name in others)]
    for sweep in ("seed=0", "variant=trpo,clip,penalty"):
        seconds: list[float] = []
        ratios: dict[str, list[float]] = {name: [] for name in others}
        for _ in range(REPEATS):
            seconds.append(time_run([sweep]).seconds)
            for name, program in others.items():
                ratios[name].append(time_run([sweep], program=program).seconds / seconds[-1])
        yield [f"`{sweep}`", spread(seconds, unit=""), *(spread(each, ".2f") for each in ratios.values())]


def checkpoints() -> Iterator[list[str]]:
    """Far more often than by default, so that their cost stands out from the noise."""
    yield ["CPU ms a run: an iteration", "A checkpoint", "Share, for 32 runs every 10 s"]
    runs, iterations = 32, 50
    sweep = [f"seed=range({runs})", f"steps={2048 * iterations}", "report=false", "workers=1"]
    never, always = (time_run([*sweep, f"checkpoint_seconds={seconds}"]) for seconds in (10**6, 0))
    iteration = (never.cpu_seconds - never.driver_cpu_seconds) / runs / iterations
    checkpoint = (always.cpu_seconds - never.cpu_seconds) / runs / (iterations - 1)
    yield [f"{1000 * iteration:.1f}", f"{1000 * checkpoint:.1f}", f"{runs * checkpoint / 10:.2%}"]


def study() -> Iterator[list[str]]:
    yield ["Runs", "First time, s", *SHARES, "Repeated, s", "Report, s", "Report, GB"]
    for seeds in (10, 100):
        sweep = [*RUN, "-m", "variant=trpo,clip", "delta=0.005,0.01,0.02,0.04,0.08", f"seed=range({seeds})"]
        with tempfile.TemporaryDirectory() as name:
            first, again = (time_command([*sweep, "report=false"], Path(name)) for _ in range(2))
            report = time_command([*TRPO_LAB, "report"], Path(name))
        yield [
            f"{10 * seeds:,}",
            f"{first.seconds:.1f}",
            *shares([first]),
            *(f"{each.seconds:.1f} ({each.seconds / first.seconds:.1%})" for each in (again, report)),
            f"{report.peak_bytes / 1e9:.2f}",
        ]


def driver() -> Iterator[list[str]]:
    yield ["Runs of one short iteration", "Seconds", "Driver's CPU ms a run", "Memory, GB"]
    short = ["steps=64", "rollout.envs=1", "rollout.steps=64", "eval.episodes=1", "report=false"]
    for runs in (1000, 10_000):
        timing = time_run([*short, f"seed=range({runs})"])
        each = 1000 * timing.driver_cpu_seconds / runs
        yield [f"{runs:,}", f"{timing.seconds:.1f}", f"{each:.1f}", f"{timing.peak_bytes / 1e9:.2f}"]


def tracking() -> Iterator[list[str]]:
    yield ["Sweep", "CPU seconds", *SHARES]
    for sweep in ("seed=0", "variant=trpo,clip,penalty", "steps=10000 seed=range(100)"):
        timings = [time_run(sweep.split()) for _ in range(REPEATS)]
        yield [f"`{sweep}`", spread([each.cpu_seconds for each in timings], unit=""), *shares(timings)]


CASES = {
    "start-up": start_up,
    "interfaces": interfaces,
    "checkpoints": checkpoints,
    "study": study,
    "driver": driver,
    "tracking": tracking,
}

if __name__ == "__main__":
    if set(sys.argv[1:]) - CASES.keys():
        raise SystemExit(__doc__)
    for case in sys.argv[1:] or CASES:
        print_table(case, CASES[case]())
