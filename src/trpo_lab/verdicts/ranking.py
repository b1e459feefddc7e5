"""Who ends best and who learns fastest: what the runs show on their face, and what a test shows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from trpo_lab.results.runs import Results, Score
from trpo_lab.stats.intervals import Sample, mean_of, shared_environments
from trpo_lab.verdicts.answer import NAMED_ARMS, Answer, OpenQuestions, rivals_to_name, standings
from trpo_lab.verdicts.duel import Duel
from trpo_lab.verdicts.likeness import why_unlike
from trpo_lab.verdicts.measure import score_measure
from trpo_lab.verdicts.pairwise import count_pairs
from trpo_lab.verdicts.verdict import Verdict
from trpo_lab.wording import counted, listed, number

AFFORDABLE_SEEDS = 200


@dataclass
class Ranking:
    results: Results
    arms: Sequence[str]
    is_tested: bool = True

    @cached_property
    def environments(self) -> list[str]:
        return shared_environments(*(self.results.arms[arm] for arm in self.arms))

    @cached_property
    def obstacle(self) -> str | None:
        """Why these arms cannot stand in one order."""
        if not self.environments:
            return "They have no environment in common."
        return why_unlike(self.results, self.arms, self.environments)

    @cached_property
    def scores(self) -> list[Score]:
        runs = [run for run in self.results.runs_of(*self.arms) if run.status == "finished"]
        bare = [run for run in runs if len(run.curve) < 2 and run.mean is None]
        # One of our runs may have ended few episodes. Any other single number says nothing of the way there.
        are_excused = not self.results.metric and all(run.budget for run in bare) and len(bare) < len(runs)
        return ["final", "mean"] if are_excused or not bare else ["final"]

    @cached_property
    def comparisons(self) -> int:
        """All that could have been reported: each score's leader is known only afterwards."""
        return len(self.scores) * count_pairs(self.results, self.arms)

    def short(self, arm: str) -> str:
        """`trpo` for `variant=trpo`, where every arm is named so; a trial goes by its number."""
        if trials := [trial for trial, tried in self.results.trials.items() if tried == arm]:
            return f"trial {trials[0]}"
        return arm.removeprefix("variant=") if self._are_variants else arm

    @cached_property
    def _are_variants(self) -> bool:
        return all(arm.startswith("variant=") and arm.count("=") == 1 for arm in self.arms)

    def averages(self, samples: Mapping[str, Sample], lowest_first: bool) -> dict[str, float]:
        """Best first, of the arms that have a value on every shared environment."""
        means = {
            # Averages of one constant can differ in their last bit, which must not make a leader.
            arm: float(f"{mean_of({env: sample[env] for env in self.environments}):.12g}")
            for arm, sample in samples.items()
            if self.environments and all(env in sample for env in self.environments)
        }
        return dict(sorted(means.items(), key=lambda item: item[1], reverse=not lowest_first))

    def order(self, score: Score) -> dict[str, float]:
        results = self.results
        of = results.scores if len(self.environments) > 1 else results.returns
        lowest_first = bool(results.metric and results.metric.lower_is_better)
        return self.averages({arm: of(arm, score) for arm in self.arms}, lowest_first)

    def answer(self, score: Score) -> Answer:
        question, term = self._wording(score)
        if self.obstacle:
            return Answer(score, question, term, f"These arms cannot be ranked. {self.obstacle}")
        if not (order := self.order(score)):
            return Answer(score, question, term, "No arm has this score on every environment.")
        leader, *rivals = order
        measure = score_measure(score, self.results.metric)
        duels = {
            rival: Duel(self.results, leader, rival, measure, "rank", among=self.comparisons)
            for rival in rivals
            if not self.results.same_runs(leader, rival)
        }
        tests = {
            rival: duel.overall(envs=self.environments) for rival, duel in duels.items() if self.is_tested
        }
        runs = [run for run in self.results.runs_of(*order) if run.env in self.environments]
        values = {self.results.raw_score(run, score) for run in runs if run.status != "missing"}
        if duels and len(values) == 1:
            seen = f"All are level: every run scores {number(values.pop())}."
        else:
            named = standings({self.short(arm): mean for arm, mean in order.items()})
            seen = " ".join(filter(None, [named, self._wins(leader, duels), self._losses(leader)]))
        return Answer(score, question, term, seen, self._shown(leader, tests), leader, tests)

    def _wording(self, score: Score) -> tuple[str, str]:
        results = self.results
        if results.has_floor:
            question = "Who ends best?" if score == "final" else "Who learns fastest?"
        else:
            side = "lowest" if results.metric and results.metric.lower_is_better else "highest"
            question = f"Who ends {side}?" if score == "final" else f"Who is {side} throughout?"
        span = "at the end of training" if score == "final" else "averaged over all of training"
        term = f"{score.capitalize()} score: the {results.quantity} {span}"
        if len(self.environments) > 1:
            scale = ", each on a scale from 0 to 1" if results.normalized else ""
            term += f", over {counted(len(self.environments), 'environment')}{scale}"
        elif self.environments and len(results.scales) > 1:
            term += f", on {self.environments[0]}, which alone has every arm"
        return question, f"{term}."

    def _wins(self, leader: str, duels: Mapping[str, Duel]) -> str:
        records = []
        for rival, duel in list(duels.items())[: rivals_to_name(len(duels) + 1)]:
            wins, ties, pairs = duel.tally(self.environments)
            unit = "seed" if len(self.environments) == 1 else "paired run"
            if not self.results.is_paired(leader, rival):
                unit = "pairing"
            if pairs:
                tied = f" ({ties:,} tied)" if ties else ""
                records.append(f"of {self.short(rival)} on {counted(wins, unit)} of {pairs:,}{tied}")
        return f"{self.short(leader)} is ahead {listed(records)}." if records else ""

    def _losses(self, leader: str) -> str:
        statuses = [run.status for run in self.results.runs_of(leader)]
        lost = [f"{statuses.count(each):,} {each}" for each in ("diverged", "missing") if each in statuses]
        return f"Among its runs are {listed(lost)}." if lost else ""

    def _shown(self, leader: str, tests: Mapping[str, Verdict]) -> str:
        def rivals(*outcomes: str) -> str:
            return self._named([rival for rival, test in tests.items() if test.outcome in outcomes])

        name, facts = self.short(leader), []
        if beaten := rivals("ahead", "ahead by less than the margin"):
            facts.append(f"{name} beats {beaten} more often than it loses.")
        if ahead := rivals("behind"):
            facts.append(f"Despite its average, {name} loses to {ahead} more often than it wins.")
        if even := rivals("equivalent"):
            facts.append(f"Against {even}, {name} wins between 40% and 60% of the time, a tie counting half.")
        return " ".join(facts)

    def _named(self, rivals: Sequence[str]) -> str:
        return (
            listed(map(self.short, rivals))
            if len(rivals) <= NAMED_ARMS
            else f"each of {len(rivals):,} others"
        )

    def still_open(self, answers: Sequence[Answer]) -> OpenQuestions:
        topics, needs = [], []
        for answer in answers:
            tests = {rival: test for rival, test in answer.tests.items() if test.verdict == "inconclusive"}
            needs += [test.seeds_needed for test in tests.values()]
            if tests and answer.leader:
                others = self._named(list(tests))
                topic = answer.question.rstrip("?").lower()
                topics.append(f"{topic} ({self.short(answer.leader)} against {others})")
        if (
            any(test.verdict == "untestable" for answer in answers for test in answer.tests.values())
            and not topics
        ):
            return OpenQuestions("Some of these arms cannot be compared; the verdicts say why.")
        if not topics:
            return OpenQuestions("No comparison with a leader needs more seeds.")
        return open_questions(f"No test has decided {' or '.join(topics)}.", needs)


def open_questions(opening: str, needs: Sequence[int | None]) -> OpenQuestions:
    """`needs` are the seeds an arm that each would take. A few hard ones must not set the advice."""
    if not (known := sorted(filter(None, needs))):
        return OpenQuestions(f"{opening} These runs give no estimate of the seeds that it would take.")
    settled = [need for need in known if need <= max(AFFORDABLE_SEEDS, known[0])]
    share = "it" if len(settled) == len(needs) else f"{len(settled):,} of these {len(needs):,} comparisons"
    advice = f"If further runs are like these, about {settled[-1]:,} seeds an arm would settle {share}."
    return OpenQuestions(f"{opening} {advice}", settled[-1])
