"""Train a study in rounds of seeds, until no claim is open or the seeds are spent.

A round is planned whole and judged whole, from the run folders. So the runs of a study depend on its results
alone, never on which run ended first, and the same command replays its way back to where it stopped.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING

from trpo_lab.results.curves import Curve
from trpo_lab.results.runs import Results, Run
from trpo_lab.results.tracked import planned_run, record_outcome
from trpo_lab.study.declaration import StudyRecord, arms_of
from trpo_lab.study.evidence import Evidence
from trpo_lab.study.judging import judge_claim
from trpo_lab.tracking.records import PlannedRun
from trpo_lab.verdicts.verdict import Verdict
from trpo_lab.wording import counted, in_cell, one_line

if TYPE_CHECKING:
    from trpo_lab.execution.session import Session

type Place = tuple[str, str]
"""An environment, and an arm at one point of its grid."""


def train_in_rounds(
    session: Session, record: StudyRecord, runs: Sequence[PlannedRun], rounds: Sequence[int]
) -> None:
    """`runs` are all that the study may need, each place's in the order of their seeds."""
    planned: dict[Place, list[PlannedRun]] = {}
    for run in runs:
        planned.setdefault((one_line(run.env), one_line(run.labels["name"])), []).append(run)
    claims = record.declared.claims
    needs = {
        name: {place for place, plans in planned.items() if plans[0].labels["arm"] in arms_of(claim)}
        for name, claim in claims.items()
    }
    places, done, trained = list(planned), 0, list[Run]()
    history = _history_from(session, runs)
    for number, seeds in enumerate(rounds, 1):
        session.say(f"Round {number}: {counted(seeds, 'seed')}, for {counted(len(needs), 'open claim')}.")
        batch = [plan for place in places for plan in planned[place][done:seeds]]
        session.train(batch)
        trained += [trained_run(session, plan) for plan in batch]
        for name, needed in needs.items():
            for env, arm in sorted(needed):
                record.seeds_given.setdefault(name, {}).setdefault(env, {})[arm] = seeds
        session.record.study = record.model_dump(mode="json")

        evidence = Evidence(record, Results(list(trained), paired=True), history)
        for name in list(needs):
            verdict = judge_claim(evidence, name, claims[name])
            session.say(_progress(verdict))
            # What a claim has let go it never takes back, so each of its bets stops at a time of its own.
            needs[name] &= {(env, arm) for env, arms in verdict.unsettled.items() for arm in arms}
        if not (needs := {name: needed for name, needed in needs.items() if needed}):
            return
        places = [place for place in planned if any(place in needed for needed in needs.values())]
        done = seeds
    session.say(f"The limit of {counted(done, 'seed')} leaves {counted(len(needs), 'claim')} open.")


def trained_run(session: Session, plan: PlannedRun) -> Run:
    run, outcome = planned_run(plan), session.outcome(plan)
    record_outcome(run, outcome.status, outcome.final)
    run.labels, run.arm = plan.labels, one_line(plan.labels.get("name", ""))
    run.settings = {**plan.unread, **plan.settings}
    if run.status != "missing":
        records = outcome.folder.records()
        run.metrics = {name: value for record in records for name, value in record["metrics"].items()}
        points = [record for record in records if "train/return" in record["metrics"]]
        run.curve = Curve.of([p["step"] for p in points], [p["metrics"]["train/return"] for p in points])
    return run


def _history_from(session: Session, runs: Sequence[PlannedRun]) -> Callable[[Run, str], Curve]:
    plans = {plan.identity: plan for plan in runs}
    read = cache(lambda identity, metric: Curve.of(*session.outcome(plans[identity]).folder.curve(metric)))
    return lambda run, metric: read(run.identity, metric)


def _progress(verdict: Verdict) -> str:
    if verdict.evidence is None:
        return f"  {verdict.name}: {verdict.verdict}. {verdict.sentence}"
    state = verdict.verdict if verdict.is_decided else "open"
    return (
        f"  {verdict.name}: {state}, {in_cell(verdict)} by {verdict.by}; "
        f"evidence {verdict.evidence:.3g} of the {verdict.threshold:g} needed."
    )
