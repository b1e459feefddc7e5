"""How often are verdicts false, and how many seeds do they take? Prints the tables of docs/statistics.md.

    python benchmarks/calibration.py --real sac_final_returns.txt

`--real` is a file of one method's final returns, one a line.
"""

import argparse
import math
import warnings
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
from scipy import stats

from trpo_lab.results.runs import DEFAULT_MARGIN as MARGIN
from trpo_lab.stats.bets import Largest, Leads
from trpo_lab.stats.decisions import DECLARED, EITHER_WAY
from trpo_lab.stats.grids import Gap, GapLead
from trpo_lab.stats.matches import BY_MEAN, BY_RANK, Contest, Match, leads_of
from trpo_lab.stats.ranks import chance_of_lead
from trpo_lab.study.declaration import UntilDecided

MOST_SEEDS = 200
FIXED = (3, 5, 10, 20, 50, 100, 200)
ROUNDS = UntilDecided(until="decided", max=MOST_SEEDS).rounds()
LOOKS = sorted({*FIXED, *ROUNDS})
SEEN = 1.0 * (np.arange(MOST_SEEDS) < np.array(LOOKS)[:, None])
"""`[look, seed]`: as a bet's weights, it gives the evidence at every look at once."""
REAL_SCALE = 0, 16_000
BATCH = 100
QUANTILES = (np.arange(2000) + 0.5) / 2000

type Draw = Callable[[np.ndarray], np.ndarray]
"""From a population of scores, `[trial, 1, seed]`. Populations are finite, so their means are exact."""
type Case = Callable[[Draw, np.ndarray], Iterator[np.ndarray]]
"""For each way of making a verdict only just false, whether it is given: `[trial, look]`."""


def normal(mean: float, spread: float) -> np.ndarray:
    return np.clip(stats.norm.ppf(QUANTILES, mean, spread), 0, 1)


def collapsing(share: float) -> np.ndarray:
    scores = np.random.default_rng(0).permutation(normal(0.85, 0.03))
    return np.where(share > QUANTILES, 0, scores)


def populations(real: Path | None) -> dict[str, np.ndarray]:
    found = {
        "normal": normal(0.5, 0.1),
        "two humps": np.append(normal(0.15, 0.03), normal(0.85, 0.03)),
        **{f"{share:.0%} collapse": collapsing(share) for share in (0.01, 0.05, 0.2)},
        "ceiling": normal(1, 0.3),
    }
    if real:
        found["real SAC"] = np.interp(np.loadtxt(real), REAL_SCALE, (0, 1))
    return found


def steady(mean: float) -> np.ndarray:
    """A rival that hardly varies, so that its noise does not cover for the other arm's rare failures."""
    assert 0.01 <= mean <= 0.99
    return mean + 0.02 * (QUANTILES - 0.5)


def apart(scores: np.ndarray, lead: float) -> list[tuple[np.ndarray, np.ndarray]]:
    """Pairs of populations, the first of which has a mean higher by exactly `lead`."""
    mean, narrowed = scores.mean(), scores * (1 - lead)
    lower = scores if mean + lead <= 0.99 else narrowed
    return [(scores, steady(mean - lead)), (steady(lower.mean() + lead), lower), (narrowed + lead, narrowed)]


def reaches(evidence: np.ndarray, threshold: float = DECLARED) -> np.ndarray:
    return evidence >= math.log(threshold)


def bet(ours: np.ndarray, theirs: np.ndarray, contest: Contest = BY_MEAN) -> Leads:
    return Leads(
        *contest.range_of_leads(ours, theirs), SEEN, 0.5 if contest is BY_RANK else 1, contest.stakes
    )


def grid(draw: Draw, *settings: np.ndarray) -> np.ndarray:
    return np.stack([draw(scores) for scores in settings], axis=-2)


def gap(scores: np.ndarray) -> Gap:
    return Gap.of(scores, np.repeat(SEEN[:, None], scores.shape[-2], axis=1))


def mean_supported(draw: Draw, scores: np.ndarray) -> Iterator[np.ndarray]:
    return (reaches(bet(draw(a), draw(b)).above(0)) for a, b in apart(scores, 0))


def mean_refuted(draw: Draw, scores: np.ndarray) -> Iterator[np.ndarray]:
    return (reaches(bet(draw(a), draw(b)).below(MARGIN)) for a, b in apart(scores, MARGIN))


def mean_with_crashes(draw: Draw, scores: np.ndarray) -> Iterator[np.ndarray]:
    """The arms are alike, but A's worst tenth of runs crash."""
    ours = draw(scores)
    yield reaches(bet(np.where(ours <= np.quantile(scores, 0.1), np.nan, ours), draw(scores)).above(0))


def on_some_task(draw: Draw, scores: np.ndarray) -> Iterator[np.ndarray]:
    for a, b in apart(scores, 0):
        yield reaches(Largest([bet(draw(a), draw(b)) for _ in range(3)]).above(0))


def rank_supported(draw: Draw, scores: np.ndarray) -> Iterator[np.ndarray]:
    yield reaches(bet(draw(scores), draw(scores), BY_RANK).above(0))


def rank_refuted(draw: Draw, scores: np.ndarray) -> Iterator[np.ndarray]:
    """A wins outright on a share of the seeds, and is like B on the rest."""
    ours = np.where(draw(QUANTILES) < 2 * MARGIN, 2, draw(scores))
    yield reaches(bet(ours, draw(scores), BY_RANK).below(MARGIN))


def insensitive_supported(draw: Draw, scores: np.ndarray) -> Iterator[np.ndarray]:
    return (reaches(gap(grid(draw, a, b)).below(MARGIN)) for a, b in apart(scores, MARGIN))


def insensitive_refuted(draw: Draw, scores: np.ndarray) -> Iterator[np.ndarray]:
    return (reaches(gap(grid(draw, a, a, b, b)).above(MARGIN)) for a, b in apart(scores, MARGIN))


def less_sensitive_supported(draw: Draw, scores: np.ndarray) -> Iterator[np.ndarray]:
    """Both arms have a gap of 0.1."""
    for a, b in apart(scores, 0.1)[:2]:
        ours = grid(draw, steady(0.6), steady(0.5))
        yield reaches(GapLead.of(ours, grid(draw, a, b, b), SEEN[:, None, None]).above(0))


def less_sensitive_refuted(draw: Draw, scores: np.ndarray) -> Iterator[np.ndarray]:
    for a, b in apart(scores, MARGIN)[:2]:
        ours = grid(draw, scores, steady(scores.mean()))
        yield reaches(GapLead.of(ours, grid(draw, a, b), SEEN[:, None, None]).below(MARGIN))


def tracks(draw: Draw, scores: np.ndarray) -> Iterator[np.ndarray]:
    """The median is at an edge of the band, so neither side may be shown."""
    sides = np.sign(draw(scores) - np.median(scores))
    above, below = (bet(np.where(sides, sides, tie), np.zeros(1), BY_RANK) for tie in (-1, 1))
    yield reaches(np.maximum(above.above(0), below.below(0)), EITHER_WAY)


CASES: dict[str, Case] = {
    "Beats by mean: supported": mean_supported,
    "Beats by mean: refuted": mean_refuted,
    "Beats by mean, A's worst runs crash": mean_with_crashes,
    "Beats on some of 3 tasks": on_some_task,
    "Beats by rank: supported": rank_supported,
    "Beats by rank: refuted": rank_refuted,
    "Insensitive: supported": insensitive_supported,
    "Insensitive: refuted": insensitive_refuted,
    "Less sensitive: supported": less_sensitive_supported,
    "Less sensitive: refuted": less_sensitive_refuted,
    "Tracks: either": tracks,
}


def drawer(trials: int, *names: str) -> Draw:
    generator = np.random.default_rng([zlib.crc32(name.encode()) for name in names])
    return lambda scores: generator.choice(scores, (trials, 1, MOST_SEEDS))


def at(counts: Sequence[int], given: np.ndarray) -> np.ndarray:
    return given[..., [LOOKS.index(count) for count in counts]]


def false_rates(case: str, name: str, scores: np.ndarray, trials: int) -> np.ndarray:
    """At each fixed number of seeds, and then in any round. Each is the worst of the case's ways."""
    draw = drawer(BATCH, case, name)
    given = np.concatenate([list(CASES[case](draw, scores)) for _ in range(trials // BATCH)], axis=1)
    ever = at(ROUNDS, given).any(axis=-1, keepdims=True)
    return np.concatenate([at(FIXED, given), ever], axis=-1).mean(axis=1).max(axis=0)


def imported_rates(name: str, scores: np.ndarray, trials: int) -> dict[str, np.ndarray]:
    """In unpaired samples of each fixed size."""
    draw = drawer(trials, "imported", name)

    def by_mean(a: np.ndarray, b: np.ndarray) -> bool:
        leads = leads_of([Match([], np.empty((2, 0)), a, b)], BY_MEAN, 1, independent=True)
        return bool(reaches(leads.above(0), EITHER_WAY))

    def by_rank(a: np.ndarray, b: np.ndarray) -> bool:
        return chance_of_lead([(a, b)]) <= 1 / EITHER_WAY

    def rates(test: Callable[[np.ndarray, np.ndarray], bool], rival: np.ndarray) -> list[float]:
        ours, theirs = draw(scores)[:, 0], draw(rival)[:, 0]
        return [np.mean(list(map(test, ours[:, :count], theirs[:, :count], strict=True))) for count in FIXED]

    at_median = np.median(scores, keepdims=True)
    return {
        "Imported, by mean: supported": np.array(rates(by_mean, steady(scores.mean()))),
        "Imported, by rank: supported": np.maximum(rates(by_rank, scores), rates(by_rank, at_median)),
    }


def classical(ours: np.ndarray, theirs: np.ndarray, test: str) -> tuple[np.ndarray, np.ndarray]:
    """The ends of a 90% interval of the lead at each look, `[trial, look]`: one-sided, as a claim is."""
    generator, ends = np.random.default_rng(0), []
    for count in LOOKS:
        a, b = ours[:, 0, :count], theirs[:, 0, :count]
        if test == "Welch":
            with warnings.catch_warnings(action="ignore"):  # of samples that are all at the ceiling
                ends.append(stats.ttest_ind(a, b, axis=1, equal_var=False).confidence_interval(0.9))
        else:
            resamples = generator.multinomial(count, np.full(count, 1 / count), (2, 1000)) / count
            ends.append(np.quantile(a @ resamples[0].T - b @ resamples[1].T, [0.05, 0.95], axis=1))
    low, high = np.transpose(ends, (1, 2, 0))
    return low, high


def classical_rates(name: str, scores: np.ndarray, trials: int, test: str) -> np.ndarray:
    draw = drawer(trials, test, name)
    given = np.array([classical(draw(a), draw(b), test)[0] > 0 for a, b in apart(scores, 0)])
    ever = at(ROUNDS, given).any(axis=-1, keepdims=True)
    return np.concatenate([at(FIXED, given), ever], axis=-1).mean(axis=1).max(axis=0)


def seeds_taken(decided: np.ndarray) -> np.ndarray:
    """By each trial, in rounds. One that is open at the limit counts as the limit."""
    in_rounds = at(ROUNDS, decided)
    return np.where(in_rounds.any(axis=-1), np.array(ROUNDS)[in_rounds.argmax(axis=-1)], MOST_SEEDS)


def seeds_needed(ours: np.ndarray, theirs: np.ndarray, trials: int) -> dict[str, np.ndarray]:
    draw = drawer(trials, "seeds")
    a, b = draw(ours), draw(theirs)
    decided = {}
    for name, leads in (("By mean", bet(a, b)), ("By rank", bet(a, b, BY_RANK))):
        decided[name] = reaches(np.maximum(leads.above(0), leads.below(MARGIN)))
    for test in ("Welch", "Bootstrap"):
        low, high = classical(a, b, test)
        decided[test] = (low > 0) | (high < MARGIN)
    return {name: seeds_taken(each) for name, each in decided.items()}


def seeds_for_flat_grid(scores: np.ndarray, trials: int) -> np.ndarray:
    draw = drawer(10, "flat")
    decided = [reaches(gap(grid(draw, *[scores] * 9)).below(MARGIN)) for _ in range(trials // 10)]
    return seeds_taken(np.concatenate(decided))


def print_table(header: Sequence[object], rows: Sequence[Sequence[object]]) -> None:
    for row in [header, ["---", *["---:"] * (len(header) - 1)], *rows]:
        print("|", " | ".join(f"{cell:.1%}" if isinstance(cell, float) else str(cell) for cell in row), "|")
    print(flush=True)


def print_false_rates(found: dict[str, np.ndarray], trials: int) -> None:
    rates = {case: [false_rates(case, *each, trials) for each in found.items()] for case in CASES}
    imported = [imported_rates(*each, trials // 2) for each in found.items()]
    rates |= {case: [each[case] for each in imported] for case in imported[0]}
    for test in ("Welch", "Bootstrap"):
        rates[f"*{test}: supported*"] = [classical_rates(*each, trials // 2, test) for each in found.items()]

    def both(rate: np.ndarray) -> str:
        return " / ".join(f"{100 * x:.1f}" for x in [rate[: len(FIXED)].max(), *rate[len(FIXED) :]])

    print_table(["False verdict", *found], [[case, *map(both, each)] for case, each in rates.items()])
    header = ["False verdict", *(f"{count} seeds" for count in FIXED), "Until decided"]
    rows = [[case, *np.max(each, axis=0), *[""] * len(header)][: len(header)] for case, each in rates.items()]
    print_table(header, rows)


def print_seeds_needed(found: dict[str, np.ndarray], trials: int) -> None:
    matches = {
        "normal, spread 0.1: lead 0.2": (normal(0.6, 0.1), normal(0.4, 0.1)),
        "normal, spread 0.05: lead 0.1": (normal(0.55, 0.05), normal(0.45, 0.05)),
        "normal, spread 0.1: no lead": (found["normal"], found["normal"]),
    }
    for name in (name for name in ("two humps", "5% collapse", "ceiling", "real SAC") if name in found):
        matches |= {f"{name}: lead 0.2": apart(found[name], 0.2)[2], f"{name}: no lead": (found[name],) * 2}
    taken = {name: seeds_needed(*pair, trials) for name, pair in matches.items()}
    rows = [
        [name, *(f"{seeds.mean():.0f} ({np.mean(seeds <= 20):.0%})" for seeds in each.values())]
        for name, each in taken.items()
    ]
    print_table(["Returns", *next(iter(taken.values()))], rows)
    flat = [f"{seeds_for_flat_grid(scores, trials // 10).mean():.0f}" for scores in found.values()]
    print_table(["", *found], [["Nine flat settings", *flat]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--real", type=Path)
    parser.add_argument("--trials", type=int, default=2000)
    arguments = parser.parse_args()
    found = populations(arguments.real)
    print_seeds_needed(found, arguments.trials)
    print_false_rates(found, arguments.trials)


if __name__ == "__main__":
    main()
