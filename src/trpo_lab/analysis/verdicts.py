"""A verdict, and the rule for "A beats B"."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from trpo_lab.analysis.intervals import MIN_SEEDS, Contrast, Interval, Sample
from trpo_lab.analysis.results import Results, count_statuses
from trpo_lab.analysis.wording import counted, in_sentence, listed, number

type Outcome = Literal["supported", "refuted", "inconclusive", "untestable"]
TOO_FEW_SEEDS = f"an interval needs at least {MIN_SEEDS} seeds of each arm on each environment"
SMALL_LEAD = "though by less than the margin"


@dataclass(frozen=True, kw_only=True, repr=False)
class Verdict(Interval):
    verdict: Outcome
    sentence: str
    name: str = ""
    claim: str = ""
    """The statement that was tested, as a study words it."""
    margin: float | None = None
    seeds: dict[str, dict[str, int]] = field(default_factory=dict)
    """arm -> environment -> the runs that were measured."""
    seeds_needed: int | None = None
    environments: dict[str, Verdict] = field(default_factory=dict)
    pooled: bool = False
    """Whether the estimate is an average over several environments."""
    details: dict[str, float | None] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return " ".join([f"{self.name}: {self.verdict}.", self.sentence, *self.notes])

    def noting(self, *notes: str) -> Verdict:
        return replace(self, notes=(*self.notes, *notes))


def untestable(reason: str) -> Verdict:
    return Verdict(verdict="untestable", sentence=reason)


def same_runs_verdict(a: str, b: str) -> Verdict:
    return untestable(f"{a} and {b} are the same runs: they differ in no setting that the method reads.")


def verdict_on(
    interval: Interval, outcome: Outcome, sentence: str, seeds_needed: int | None = None
) -> Verdict:
    """`sentence` comes without its full stop, so that advice on seeds can follow it."""
    if outcome != "inconclusive":
        seeds_needed = None
    elif seeds_needed:
        sentence += f"; if the estimate holds, about {seeds_needed:,} seeds an arm would settle it"
    return Verdict(
        interval.estimate,
        interval.low,
        interval.high,
        verdict=outcome,
        sentence=f"{sentence}.",
        seeds_needed=seeds_needed,
    )


def beats(interval: Interval, margin: float) -> Outcome:
    if interval.low is None or interval.high is None:
        return "inconclusive"
    if interval.low > 0:
        return "supported"
    return "refuted" if interval.high < margin else "inconclusive"


def judge_lead(
    lead: Contrast,
    subject: str,
    margin: float,
    comparisons: int = 1,
    bracket: tuple[Contrast, Contrast] | None = None,
) -> Verdict:
    """Whether a lead is real. `subject` names it: "The lead of a over b in final return".

    Where the estimate may be biased, `bracket` has one that errs low and one that errs high.
    """
    least, most = bracket or (lead, lead)
    interval = Interval(lead.estimate, least.interval(comparisons).low, most.interval(comparisons).high)
    outcome, needed = beats(interval, margin), None
    if interval.high is None:
        reading = f"but {TOO_FEW_SEEDS}"
    elif outcome == "supported":
        small = f", {SMALL_LEAD} of {number(margin)}" if interval.high < margin else ""
        reading = f"which lies above 0{small}"
    elif outcome == "refuted" and interval.high < 0:
        reading = "which lies below 0: the reverse holds"
    elif outcome == "refuted":
        reading = f"so any lead is smaller than the margin of {number(margin)}"
    else:
        reading = f"which allows both no lead and one above the margin of {number(margin)}"
        ways = [(least, least.estimate), (most, margin - most.estimate)]
        needed = min(
            filter(None, (way.seeds_to_resolve(room, comparisons) for way, room in ways)), default=None
        )
    verdict = verdict_on(interval, outcome, f"{subject} is {in_sentence(interval)}, {reading}", needed)
    if outcome == "refuted" and lead.error == 0:
        verdict = verdict.noting(
            "The seeds do not differ, so the interval has no width; it cannot allow for a failure too "
            f"rare to show in {counted(lead.seeds, 'seed')}."
        )
    return replace(verdict, margin=margin)


def pooled_and_each(
    judge: Callable[[Sequence[str]], Verdict], environments: Sequence[str], samples: Mapping[str, Sample]
) -> Verdict:
    """The verdict over the environments together, with that of each one beside it."""
    if not environments:
        return untestable("No environment has a result for every arm of this claim.")

    def on(envs: Sequence[str]) -> Verdict:
        seeds = {arm: {env: len(sample[env]) for env in envs} for arm, sample in samples.items()}
        return replace(judge(envs), seeds=seeds, pooled=len(envs) > 1)

    each = {env: on([env]) for env in environments}
    pooled = on(environments) if len(environments) > 1 else each[environments[0]]
    opposite = {"supported": "refuted", "refuted": "supported"}.get(pooled.verdict)
    if against := [env for env, verdict in each.items() if verdict.verdict == opposite]:
        pooled = pooled.noting(f"That is the average: taken alone, it is {opposite} on {listed(against)}.")
    return replace(pooled, environments=each)


def account_for_runs(verdict: Verdict, results: Results, arms: Sequence[str]) -> Verdict:
    """Say which runs and environments of these arms are not in the verdict as ordinary results."""
    if verdict.verdict == "untestable":
        return verdict
    runs = results.runs_of(*arms)
    judged = {env for env, part in verdict.environments.items() if part.estimate is not None}
    counting, notes = [run for run in runs if run.env in judged], []
    if diverged := count_statuses(counting)["diverged"]:
        notes.append(f"{counted(diverged, 'run')} of {len(counting):,} diverged, and still count.")
    if missing := count_statuses(runs)["missing"]:
        notes.append(f"Missing, and left out: {counted(missing, 'run')} of {len(runs):,}.")
    if absent := [env for env in dict.fromkeys(run.env for run in runs) if env not in verdict.environments]:
        notes.append(f"Left out, as not every arm has a result there: {listed(absent)}.")
    return verdict.noting(*notes)
