"""What a reader must know of the runs behind a verdict."""

import math
from collections.abc import Sequence
from statistics import fmean, median_low

from trpo_lab.results.runs import Results, count_statuses
from trpo_lab.verdicts.measure import Measure
from trpo_lab.verdicts.verdict import Verdict
from trpo_lab.wording import counted, listed

MOST_RUNS = 0.5
IDLE_REGION = 0.25


def account_for_runs(
    verdict: Verdict, results: Results, arms: Sequence[str], measure: Measure, envs: Sequence[str] = ()
) -> Verdict:
    """`envs` are those that were judged, for a verdict that has no parts."""
    if verdict.verdict == "untestable":
        return verdict
    judged = envs or [env for env, part in verdict.environments.items() if part.verdict != "untestable"]
    verdict = verdict.qualified(
        *_at_a_limit(verdict, results, arms, measure, judged), *_idle_regions(results, arms, judged)
    )
    runs = [run for run in results.runs_of(*arms) if run.env in judged]
    counts, notes = count_statuses(runs), []
    if counts["diverged"]:
        notes.append(f"{counted(counts['diverged'], 'run')} of {len(runs):,} diverged, and still count.")
    unmeasured = sum(math.isnan(measure.merit(run)) for run in runs) - counts["missing"]
    for count, fault in ((counts["missing"], "Missing"), (unmeasured, f"Without a {measure.name}")):
        if count:
            notes.append(
                f"{fault}, and given the value least favourable to the verdict: "
                f"{counted(count, 'run')} of {len(runs):,}."
            )
    if verdict.by == "mean" and (clipped := _clipped(results, arms, measure, judged)):
        notes.append(f"Clipped to the floor or the reference: {counted(clipped, 'run')} of {len(runs):,}.")
    anywhere = dict.fromkeys(run.env for run in results.runs_of(*arms))
    if absent := [env for env in anywhere if any(env not in results.arms[arm] for arm in arms)]:
        notes.append(f"Left out, as not every arm was run there: {listed(absent)}.")
    return verdict.noting(*notes)


def _clipped(results: Results, arms: Sequence[str], measure: Measure, envs: Sequence[str]) -> int:
    count = 0
    for env in envs:
        runs = [run for arm in arms for run in results.arms[arm][env]]
        if scale := measure.scale(runs):
            merits = filter(math.isfinite, map(measure.merit, runs))
            count += sum(not scale.floor <= merit <= scale.reference for merit in merits)
    return count


def _at_a_limit(
    verdict: Verdict, results: Results, arms: Sequence[str], measure: Measure, envs: Sequence[str]
) -> list[str]:
    """By rank the limit is the best score seen, since scores beyond the reference can still be ranked."""
    if not (measure.is_return or measure.bounds):
        return []
    found: dict[str, list[str]] = {"ceiling": [], "floor": []}
    for env in envs:
        cells = [results.arms[arm][env] for arm in arms]
        merits = [[x for x in map(measure.merit, cell) if not math.isnan(x)] for cell in cells]
        if not all(merits):
            continue
        seen = [merit for arm in merits for merit in arm]
        scale = measure.scale(run for cell in cells for run in cell) if verdict.by == "mean" else None
        bottom, top = (scale.floor, scale.reference) if scale else (min(seen), max(seen))
        for limit, side, edge in (("ceiling", 1, top), ("floor", -1, bottom)):
            shares = [fmean(side * merit >= side * edge for merit in arm) for arm in merits]
            if median_low(shares) >= MOST_RUNS:
                found[limit].append(f"{fmean(shares):.0%} of the runs on {env}")
                break
    return [
        f"This rests on a {limit}, where differences cannot show: {listed(places, most=3)} are at it."
        for limit, places in found.items()
        if places
    ]


def _idle_regions(results: Results, arms: Sequence[str], envs: Sequence[str]) -> list[str]:
    """A radius can be so large that the method no longer has a trust region to speak of."""
    idle = []
    for arm in arms:
        shares = results.sample(arm, lambda run: run.metrics.get("total/bound_share"))
        idle += [
            f"{share:.0%} of the updates of {arm} on {env}"
            for env in envs
            if env in shares and (share := fmean(shares[env].values())) < IDLE_REGION
        ]
    return [f"This rests on a radius that seldom binds: it limited {listed(idle, most=3)}."] if idle else []
