"""Does one arm beat another? Both questions are answered: is its mean higher, and does it win more often?"""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean
from typing import Literal

import numpy as np

from trpo_lab.results.runs import DEFAULT_MARGIN, Results, Scale
from trpo_lab.stats.aggregates import probability_of_improvement
from trpo_lab.stats.bets import Bet, Chosen, Largest
from trpo_lab.stats.decisions import EITHER_WAY
from trpo_lab.stats.intervals import shared_environments
from trpo_lab.stats.matches import BY_MEAN, BY_RANK, Match, estimate_of, leads_of
from trpo_lab.stats.ranks import RankTest
from trpo_lab.verdicts.caveats import account_for_runs
from trpo_lab.verdicts.likeness import why_unlike
from trpo_lab.verdicts.measure import Measure, on_scale
from trpo_lab.verdicts.verdict import (
    By,
    Verdict,
    judge_lead,
    needing,
    on_average,
    same_runs_verdict,
    untestable,
    with_parts,
)
from trpo_lab.wording import counted, listed, number

EVEN_SHARE = 0.5
NO_SCALE = (
    "A mean is judged only on a declared scale, and there is none on {}. Set env.floor and env.reference, "
    "or give a table the columns floor and reference."
)


def why_no_mean(measure: Measure, scales: Mapping[str, Scale | None]) -> str | None:
    if not (bare := [env for env, scale in scales.items() if not scale]):
        return None
    unbounded = f"The {measure.name} has no bounds, so its mean cannot be judged."
    return NO_SCALE.format(listed(bare)) if measure.is_return else unbounded


@dataclass(frozen=True)
class Lead:
    bet: Bet
    estimate: float | None
    seeds: int


@dataclass
class Duel:
    results: Results
    a: str
    b: str
    measure: Measure
    by: By | None = None
    """None: the mean if it has a scale, else rank."""
    margin: float | None = None
    """On the share of wins if `by` says rank, else on the mean."""
    threshold: float = EITHER_WAY
    where: Literal["pooled", "some"] = "pooled"
    among: int = 1
    """The comparisons from which the data picked this one."""

    @property
    def environments(self) -> list[str]:
        """Those on which both were run. One where every run crashed is among them."""
        return shared_environments(self.results.arms[self.a], self.results.arms[self.b])

    def objection(self) -> Verdict | None:
        if self.results.same_runs(self.a, self.b):
            return same_runs_verdict(self.a, self.b)
        if not self.environments:
            return untestable(f"{self.a} and {self.b} were run on no environment in common.")
        if reason := why_unlike(self.results, [self.a, self.b], self.environments):
            return untestable(reason)
        for arm, by_env in self._merits.items():
            if all(math.isnan(merit) for merits in by_env.values() for merit in merits.values()):
                return untestable(f"No run of {arm} has a {self.measure.name}.")
        return None

    def question(self, envs: Sequence[str]) -> By:
        return self.by or ("mean" if all(self._scales[env] for env in envs) else "rank")

    def judge(self, envs: Sequence[str] | None = None) -> Verdict:
        if objection := self.objection():
            return objection
        envs = envs or self.environments
        by = self.question(envs)
        verdict = account_for_runs(self._answer(by, envs), self.results, [self.a, self.b], self.measure)
        if self.by is None and by == "rank" and self.margin not in (None, DEFAULT_MARGIN):
            verdict = verdict.noting(
                f"The margin of {number(self.margin)} is on the mean, which has no scale here. A margin on "
                "the share of wins takes by='rank'."
            )
        other = self._answer("rank" if by == "mean" else "mean", envs)
        other = account_for_runs(other, self.results, [self.a, self.b], self.measure)
        return replace(verdict.noting(*self._notes_on_partners(envs)), other=other)

    def overall(self, by: By | None = None, envs: Sequence[str] | None = None) -> Verdict:
        """One question, on the environments together and not on each."""
        if objection := self.objection():
            return objection
        envs = envs or self.environments
        by = by or self.question(envs)
        verdict = self._verdict(by, envs, self.lead(by, envs))
        return account_for_runs(verdict, self.results, [self.a, self.b], self.measure, envs)

    def tally(self, envs: Sequence[str]) -> tuple[int, int, int]:
        """Wins, ties and meetings of the runs with a value: seed by seed if paired, else all with all."""
        leads = []
        for env in envs:
            match = Match.of(self._merits[self.a][env], self._merits[self.b][env], self._paired)
            ours, theirs = match.pairs if self._paired else np.meshgrid(match.ours, match.theirs)
            leads.append(BY_RANK.lead(ours, theirs)[~np.isnan(ours) & ~np.isnan(theirs)])
        signs = np.concatenate(leads)
        return int((signs > 0).sum()), int((signs == 0).sum()), len(signs)

    def lead(self, by: By, envs: Sequence[str]) -> Lead:
        contest, reach, values = BY_RANK, EVEN_SHARE, self._merits
        if by == "mean":
            scales = {env: scale for env in envs if (scale := self._scales[env])}
            span = None if self._normalized else max(scale.span for scale in scales.values())
            contest, reach = BY_MEAN, span or 1
            values = {
                arm: {env: on_scale(by_env[env], scales[env], span) for env in envs}
                for arm, by_env in values.items()
            }
        matches = [Match.of(values[self.a][env], values[self.b][env], self._paired) for env in envs]
        leads = leads_of(matches, contest, reach, self.results.own_streams or not self._paired)
        bet: Bet = RankTest.of(matches, leads) if by == "rank" and not self._paired else leads
        bet = Chosen(bet, self.among) if self.among > 1 else bet
        return Lead(bet, estimate_of(matches, contest, leads), min(match.size for match in matches))

    @cached_property
    def _paired(self) -> bool:
        return self.results.is_paired(self.a, self.b)

    @property
    def _normalized(self) -> bool:
        return self.results.normalize and not self.measure.bounds

    @cached_property
    def _merits(self) -> dict[str, dict[str, dict[Hashable, float]]]:
        return {
            arm: {env: self.measure.merits(self.results.arms[arm][env]) for env in self.environments}
            for arm in (self.a, self.b)
        }

    @cached_property
    def _scales(self) -> dict[str, Scale | None]:
        ours, theirs = self.results.arms[self.a], self.results.arms[self.b]
        return {env: self.measure.scale(ours[env] + theirs[env]) for env in self.environments}

    def _answer(self, by: By, envs: Sequence[str]) -> Verdict:
        if by == "mean" and (reason := why_no_mean(self.measure, {env: self._scales[env] for env in envs})):
            return replace(untestable(reason), by=by)
        leads = {env: self.lead(by, [env]) for env in envs}
        each = {env: self._verdict(by, [env], lead) for env, lead in leads.items()}
        needed = list(envs)
        if len(envs) == 1:
            verdict = with_parts(each[envs[0]], each)
        elif self.where == "pooled":
            verdict = on_average(self._verdict(by, envs, self.lead(by, envs)), each)
        else:
            verdict = with_parts(self._on_some(by, leads), each)
            needed = [env for env in envs if each[env].verdict != "refuted"]
        return needing(verdict, dict.fromkeys(needed, (self.a, self.b)))

    def _on_some(self, by: By, leads: dict[str, Lead]) -> Verdict:
        """One environment can support the claim, but it takes all of them to refute it."""
        seen = {env: lead.estimate for env, lead in leads.items() if lead.estimate is not None}
        best = max(seen, key=seen.__getitem__, default=next(iter(leads)))
        seeds = max(lead.seeds for lead in leads.values())
        verdict = self._verdict(
            by, [best], Lead(Largest([x.bet for x in leads.values()]), seen.get(best), seeds)
        )
        opening = f"The best case of {counted(len(leads), 'environment')} is {best}."
        return replace(verdict, sentence=f"{opening} {verdict.sentence}")

    def _verdict(self, by: By, envs: Sequence[str], lead: Lead) -> Verdict:
        margin = self.margin if (self.by == "rank") == (by == "rank") else None
        subject = self._subject(by, envs, lead.estimate)
        verdict = judge_lead(
            lead.bet, lead.estimate, lead.seeds, subject, margin or DEFAULT_MARGIN, self.threshold
        )
        ours, theirs = known = [
            {env: {s: x for s, x in by_env[env].items() if not math.isnan(x)} for env in envs}
            for by_env in self._merits.values()
        ]
        details: dict[str, float | None] = {}
        if all(merits for arm in known for merits in arm.values()):
            details["probability_of_improvement"] = probability_of_improvement(ours, theirs)
        if len(envs) == 1 and envs[0] in self.measure.thresholds:
            details["threshold"] = self.measure.thresholds[envs[0]]
        seeds = {
            arm: {env: len(merits) for env, merits in by_env.items()}
            for arm, by_env in zip(self._merits, known, strict=True)
        }
        return replace(verdict, by=by, seeds=seeds, details=details)

    def _subject(self, by: By, envs: Sequence[str], estimate: float | None) -> str:
        a, b, name = self.a, self.b, self.measure.name
        if by == "mean":
            unit = f"normalised {name}" if self._normalized else name.replace(" score", " return")
            return f"The lead of {a} over {b} in {unit}"
        if estimate is None:
            return f"In {name}, the lead of {a} over {b} in the share of wins"
        averages = ""
        if not self.measure.is_return:
            means = [number(self._average(arm, envs)) for arm in (a, b)]
            averages = f", which averages {means[0]} against {means[1]}"
        return (
            f"In {name}{averages}, {a} wins {EVEN_SHARE + estimate:.0%} of the time against {b}, a tie "
            "counting half. Its lead over an even share"
        )

    def _average(self, arm: str, envs: Sequence[str]) -> float | None:
        sample = self.results.sample(arm, self.measure.of)
        means = [fmean(sample[env].values()) for env in envs if env in sample]
        return fmean(means) if means else None

    def _notes_on_partners(self, envs: Sequence[str]) -> list[str]:
        ours, theirs = self._merits.values()
        if self._paired and (spare := sum(abs(len(ours[env]) - len(theirs[env])) for env in envs)):
            return [
                f"The arms have different seeds: {counted(spare, 'run')} had no partner, and add nothing."
            ]
        return []
