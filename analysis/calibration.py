"""How often are the verdicts wrong, and how often do they decide? Prints the tables of docs/statistics.md.

    python analysis/calibration.py --real sac_final_returns.txt

`--real` is a file of one method's final returns, one a line.
"""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from scipy.special import ndtr

from trpo_lab.analysis.equivalence import judge_flatness
from trpo_lab.analysis.intervals import Sample, difference
from trpo_lab.analysis.verdicts import beats

SEEDS = (3, 5, 10, 20)
# Whether runs are paired, and how far a shared seed ties two arms' luck together.
DESIGNS = {"shared": (True, 0.7), "shared, no tie": (True, 0.0), "separate": (False, 0.0)}
# Wide enough that only the bound under test stands between the data and a wrong verdict.
MARGIN = 5.0

type Shape = Callable[[np.ndarray], np.ndarray]
"""Turns standard normal luck into returns whose standard deviation is 1."""


def humps(luck: np.ndarray, failing: float) -> np.ndarray:
    """Two narrow humps, 1 apart. The fine digits of the luck place a run within its hump."""
    return (ndtr(luck) > failing) + 0.02 * (luck * 1e4 % 1)


def shapes(real: Path | None) -> dict[str, Shape]:
    found: dict[str, Shape] = {
        "normal": lambda luck: luck,
        "skewed": lambda luck: np.exp(luck) / np.sqrt(np.e * (np.e - 1)),
        "two-humped": lambda luck: 2 * humps(luck, 0.5),
    }
    if real:
        returns = np.sort(np.loadtxt(real))
        found["real"] = lambda luck: returns[(ndtr(luck) * len(returns)).astype(int)] / returns.std()
    return found


def draw_luck(trials: int, arms: int, seeds: int, tie: float) -> np.ndarray:
    """`[trial, arm, seed]`, with the correlation `tie` between arms."""
    generator = np.random.default_rng([trials, arms, seeds, round(100 * tie)])
    common, own = (generator.normal(size=(trials, count, seeds)) for count in (1, arms))
    return np.sqrt(tie) * common + np.sqrt(1 - tie) * own


def as_samples(arms: np.ndarray) -> list[Sample]:
    return [{"env": dict(enumerate(arm))} for arm in arms.tolist()]


def leads_found(returns: np.ndarray, paired: bool) -> tuple[float, float]:
    """The share of trials in which the first arm beats the second, and the second the first."""
    intervals = [difference(*as_samples(trial), paired).interval() for trial in returns]
    ahead = np.mean([beats(interval, MARGIN) == "supported" for interval in intervals])
    return float(ahead), float(np.mean([interval.high < 0 for interval in intervals]))


def flatness_rate(returns: np.ndarray, paired: bool, margin: float, outcome: str) -> float:
    verdicts = (judge_flatness(dict(enumerate(as_samples(trial), 1)), paired, margin) for trial in returns)
    return float(np.mean([verdict.verdict == outcome for verdict in verdicts]))


def shifted(shape: Shape, shifts: Sequence[float], trials: int, seeds: int, tie: float) -> np.ndarray:
    return shape(draw_luck(trials, len(shifts), seeds, tie)) + np.array(shifts)[:, None]


def rates(shape: Shape, seeds: int, trials: int) -> dict[str, float]:
    """Where one figure stands for all three designs, it is the worst."""
    row = {
        f"Equal arms differ: {design}": sum(leads_found(shifted(shape, [0, 0], trials, seeds, tie), paired))
        for design, (paired, tie) in DESIGNS.items()
    }

    def flatness(shifts: Sequence[float], margin: float, outcome: str) -> list[float]:
        count = trials if len(shifts) == 2 else trials // 8
        return [
            flatness_rate(shifted(shape, shifts, count, seeds, tie), paired, margin, outcome)
            for paired, tie in DESIGNS.values()
        ]

    # Two settings give a false "insensitive" its best chance; many pairs at the margin, a false refutation.
    row["At the margin: insensitive"] = max(flatness([0, MARGIN], MARGIN, "supported"))
    row["At the margin: refuted"] = max(
        flatness([0, MARGIN], MARGIN, "refuted") + flatness([0] * 4 + [MARGIN] * 5, MARGIN, "refuted")
    )
    row["Power: gap of 2 SD"] = min(
        leads_found(shifted(shape, [2, 0], trials, seeds, tie), paired)[0] for paired, tie in DESIGNS.values()
    )
    row["Power: flat grid"] = min(flatness([0] * 9, 3.0, "supported"))
    return row


def failure_rate_gap(failing: float, seeds: int, trials: int) -> float:
    """A false "insensitive" where the gap is not a shift: one setting fails in 10% more of its runs."""
    worst = 0.0
    for paired, tie in DESIGNS.values():
        luck = draw_luck(trials, 2, seeds, tie)
        returns = np.stack([humps(luck[:, 0], failing), humps(luck[:, 1], failing + 0.1)], axis=1)
        worst = max(worst, flatness_rate(returns, paired, 0.1, "supported"))
    return worst


def print_row(*cells: object) -> None:
    print(
        "|",
        " | ".join(f"{cell:.1%}" if isinstance(cell, float) else str(cell) for cell in cells),
        "|",
        flush=True,
    )


def print_header(*names: object) -> None:
    print()
    print_row(*names)
    print_row("---", *["---:"] * (len(names) - 1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--real", type=Path)
    parser.add_argument("--trials", type=int, default=8000)
    arguments = parser.parse_args()
    table = {
        (name, seeds): rates(shape, seeds, arguments.trials)
        for name, shape in shapes(arguments.real).items()
        for seeds in SEEDS
    }
    print_header("Returns", "Seeds", *table["normal", SEEDS[0]])
    for key, row in table.items():
        print_row(*key, *row.values())
    counts = (*SEEDS, 30, 60)
    print_header("Runs that fail", *(f"{seeds} seeds" for seeds in counts))
    for failing in (0.45, 0.2, 0.0):
        row = [failure_rate_gap(failing, seeds, arguments.trials) for seeds in counts]
        print_row(f"{failing:.0%} against {failing + 0.1:.0%}", *row)


if __name__ == "__main__":
    main()
