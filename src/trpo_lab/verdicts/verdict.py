"""A verdict, and the rule for "A beats B"."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from trpo_lab.stats.bets import Bet
from trpo_lab.stats.decisions import interval_of, level_of, seeds_to_decide
from trpo_lab.stats.intervals import MIN_SEEDS, Interval
from trpo_lab.wording import in_sentence, listed, number

type Ruling = Literal["supported", "refuted", "inconclusive", "untestable"]
type Outcome = Literal["ahead", "ahead by less than the margin", "equivalent", "behind", "open"]
type By = Literal["mean", "rank"]
MOST_EVIDENCE = math.log(1e300)


@dataclass(frozen=True, kw_only=True, repr=False)
class Verdict(Interval):
    verdict: Ruling
    sentence: str
    outcome: Outcome = "open"
    by: By | None = None
    name: str = ""
    claim: str = ""
    """The statement that was tested, as a study words it."""
    margin: float | None = None
    level: float | None = None
    """Of the interval."""
    evidence: float | None = None
    """The e-value for the verdict; while it is open, for the side that is nearer."""
    threshold: float | None = None
    """The evidence that decides."""
    holds_together: bool | None = None
    """Whether the evidence is enough for all of a report's verdicts at once."""
    other: Verdict | None = None
    """The answer by rank to a claim on the mean, or the reverse."""
    seeds: dict[str, dict[str, int]] = field(default_factory=dict)
    """arm -> environment -> the runs that were measured."""
    seeds_needed: int | None = None
    unsettled: dict[str, list[str]] = field(default_factory=dict)
    """environment -> the arms of which an open verdict needs more runs."""
    environments: dict[str, Verdict] = field(default_factory=dict)
    pooled: bool = False
    """Whether it is on several environments together."""
    details: dict[str, float | None] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        other = [self.other.as_answer()] if self.other else []
        return " ".join([f"{self.name}: {self.verdict}.", self.sentence, *other, *self.notes])

    @property
    def is_decided(self) -> bool:
        return self.verdict in ("supported", "refuted")

    def as_answer(self) -> str:
        return (
            f"By {self.by}: {self.verdict if self.verdict == 'untestable' else self.outcome}. {self.sentence}"
        )

    def noting(self, *notes: str) -> Verdict:
        return replace(self, notes=(*self.notes, *notes))

    def qualified(self, *caveats: str) -> Verdict:
        """These go into the sentence, since that is what gets quoted."""
        if self.verdict == "untestable":
            return self
        return replace(self, sentence=" ".join([self.sentence, *caveats]))


def untestable(reason: str) -> Verdict:
    return Verdict(verdict="untestable", sentence=reason)


def same_runs_verdict(a: str, b: str) -> Verdict:
    return untestable(f"{a} and {b} are the same runs: they differ in no setting that the method reads.")


@dataclass(frozen=True)
class Trial:
    """The evidence on each side of a claim, for any multiple of the seeds at hand."""

    support: Callable[[float], float]
    refutation: Callable[[float], float]
    threshold: float
    seeds: int

    @property
    def ruling(self) -> Ruling:
        needed = math.log(self.threshold)
        if self.support(1) >= needed:
            return "supported"
        return "refuted" if self.refutation(1) >= needed else "inconclusive"

    def verdict(self, interval: Interval, outcome: Outcome, subject: str, reading: str) -> Verdict:
        def stronger(times: float) -> float:
            return max(self.support(times), self.refutation(times))

        ruling, needed, level = self.ruling, None, level_of(self.threshold)
        if ruling == "inconclusive":
            if self.seeds < MIN_SEEDS:
                interval, reading = Interval(interval.estimate), "from too few seeds for an interval"
            if needed := seeds_to_decide(stronger, self.seeds, self.threshold):
                reading += f"; if further runs are like these, about {needed:,} seeds an arm would settle it"
        evidence = self.support(1) if ruling == "supported" else stronger(1)
        return Verdict(
            interval.estimate,
            interval.low,
            interval.high,
            verdict=ruling,
            sentence=f"{subject} is {in_sentence(interval, level)}, {reading}.",
            outcome=outcome,
            level=level,
            evidence=math.exp(min(evidence, MOST_EVIDENCE)),
            threshold=self.threshold,
            seeds_needed=needed,
        )


def judge_lead(
    bet: Bet, estimate: float | None, seeds: int, subject: str, margin: float, threshold: float
) -> Verdict:
    """Whether a lead is real. `subject` names it: "The lead of a over b in final return"."""
    trial = Trial(
        lambda times: float(bet.above(0, times)),
        lambda times: float(bet.below(margin, times)),
        threshold,
        seeds,
    )
    low, high = interval_of(bet, threshold, [-margin, 0, margin])
    outcome, reading = _reading(low, high, margin)
    return replace(trial.verdict(Interval(estimate, low, high), outcome, subject, reading), margin=margin)


def _reading(low: float, high: float, margin: float) -> tuple[Outcome, str]:
    limit = f"the margin of {number(margin)}"
    if low > 0 and high < margin:
        return "ahead by less than the margin", f"which lies above 0, though by less than {limit}"
    if low > 0:
        return "ahead", "which lies above 0"
    if high < 0:
        return "behind", "which lies below 0: the reverse holds"
    if high >= margin:
        return "open", f"which allows both no lead and one above {limit}"
    if low > -margin:
        return "equivalent", f"so the two are within {limit} of each other"
    return "open", f"so any lead is smaller than {limit}; whether it is a tie or a loss is open"


def with_parts(whole: Verdict, each: Mapping[str, Verdict]) -> Verdict:
    """The verdict on the environments together, with that of each one beside it."""
    seeds: dict[str, dict[str, int]] = {}
    for part in each.values():
        for arm, counts in part.seeds.items():
            seeds.setdefault(arm, {}).update(counts)
    return replace(whole, seeds=seeds, environments=dict(each), pooled=len(each) > 1)


def on_average(whole: Verdict, each: Mapping[str, Verdict]) -> Verdict:
    opposite = {"supported": "refuted", "refuted": "supported"}.get(whole.verdict)
    if against := [env for env, verdict in each.items() if verdict.verdict == opposite]:
        whole = whole.noting(f"That is the average: taken alone, it is {opposite} on {listed(against)}.")
    return with_parts(whole, each)


def needing(verdict: Verdict, cells: Mapping[str, Sequence[str]]) -> Verdict:
    """`cells` has, for each environment, the arms whose further runs could decide it."""
    is_open = verdict.verdict == "inconclusive"
    return replace(verdict, unsettled={env: list(arms) for env, arms in cells.items() if arms and is_open})


def all_together(verdicts: Sequence[Verdict], questions: int) -> list[Verdict]:
    """Mark those whose evidence stands Bonferroni's correction for all the questions that were asked."""
    return [
        replace(verdict, holds_together=(verdict.evidence or 0) >= questions * (verdict.threshold or 0))
        if verdict.is_decided
        else verdict
        for verdict in verdicts
    ]


def together_sentence(verdicts: Sequence[Verdict]) -> str:
    decided = [verdict for verdict in verdicts if verdict.is_decided]
    if len(verdicts) < 2 or not decided:
        return ""
    strong = [verdict.name for verdict in decided if verdict.holds_together]
    rule = "Each verdict alone is wrong at most one time in 20."
    if not strong:
        return f"{rule} None has the evidence to hold at that rate together with all the others."
    names = "all that are decided" if len(strong) == len(decided) else listed(strong)
    return f"{rule} These hold at that rate all together: {names}."
