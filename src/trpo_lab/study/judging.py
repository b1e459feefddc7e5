"""Judge a study's claims, each on the seeds that it was given."""

from dataclasses import replace

from trpo_lab.study.claims.beats import judge_beats
from trpo_lab.study.claims.insensitive import judge_insensitive
from trpo_lab.study.claims.less_sensitive import judge_less_sensitive
from trpo_lab.study.claims.tracks import judge_tracks
from trpo_lab.study.declaration import (
    FEWEST_TUNING_SEEDS,
    Beats,
    Claim,
    Insensitive,
    LessSensitive,
    Tracks,
    arms_of,
)
from trpo_lab.study.evidence import Evidence
from trpo_lab.verdicts.verdict import Verdict, all_together
from trpo_lab.wording import counted, listed, one_line

SURE_CHOICE = 0.9


def judge_claims(evidence: Evidence) -> list[Verdict]:
    claims = evidence.study.claims
    return all_together([judge_claim(evidence, name, claim) for name, claim in claims.items()], len(claims))


def judge_claim(evidence: Evidence, name: str, claim: Claim) -> Verdict:
    evidence = evidence.as_given_to(name)
    match claim:
        case Beats():
            verdict = judge_beats(evidence, claim)
        case Insensitive():
            verdict = judge_insensitive(evidence, claim)
        case LessSensitive():
            verdict = judge_less_sensitive(evidence, claim)
        case Tracks():
            verdict = judge_tracks(evidence, claim)
    verdict = verdict.noting(*_notes_on_tuning(evidence, claim, verdict))
    return replace(verdict, name=one_line(name), claim=one_line(claim.text))


def _notes_on_tuning(evidence: Evidence, claim: Claim, verdict: Verdict) -> list[str]:
    choices = [
        choice
        for choice in evidence.record.choices
        if choice.arm in arms_of(claim) and any(choice.env in counts for counts in verdict.seeds.values())
    ]
    notes = []
    if choices and (seeds := len(evidence.record.tuning_seeds)) < FEWEST_TUNING_SEEDS:
        notes.append(f"Tuning had only {counted(seeds, 'seed')}, so luck in its choice can make a winner.")
    if unsure := [
        f"{choice.certainty:.0%} of the time for {choice.arm} on {choice.env}"
        for choice in choices
        if choice.certainty is not None and choice.certainty < SURE_CHOICE
    ]:
        notes.append(
            f"This is about the values that tuning chose. Resampled, it chooses them {listed(unsure)}."
        )
    if edges := [f"{each.arm} on {each.env}" for each in choices if each.at_edge and not each.all_tied]:
        notes.append(f"Tuning chose the edge of the grid for {listed(edges)}; the best may lie beyond.")
    return notes
