"""A plain question about all the arms, and its answer."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from trpo_lab.verdicts.verdict import Verdict
from trpo_lab.wording import listed, number

NAMED_ARMS = 3


@dataclass(frozen=True)
class Answer:
    name: str
    question: str
    term: str
    """What is measured."""
    seen: str
    """Describes these runs, and claims nothing of others."""
    shown: str = ""
    """What the tests decided."""
    leader: str | None = None
    tests: dict[str, Verdict] = field(default_factory=dict)
    """rival -> whether the leader beats it by rank, corrected for every comparison of the answers."""

    def __str__(self) -> str:
        return f"{self.question} Seen: {self.seen}" + (f" Shown: {self.shown}" if self.shown else "")


@dataclass(frozen=True)
class OpenQuestions:
    sentence: str
    seeds: int | None = None
    """The seeds an arm to ask for next."""


def rivals_to_name(arms: int) -> int:
    """All of a few. Among many, the runner-up says how close it is, and more would bury that."""
    return NAMED_ARMS if arms <= NAMED_ARMS + 1 else 1


def standings(averages: Mapping[str, float]) -> str:
    """`averages` has the best first."""
    best = next(iter(averages.values()))
    leaders = [arm for arm, average in averages.items() if average == best]
    rest = [f"{number(value)} for {arm}" for arm, value in averages.items() if value != best]
    if len(leaders) > 1:
        opening = f"{listed(leaders, NAMED_ARMS)} are level. Each averages {number(best)}"
    else:
        opening = f"{leaders[0]} {'leads. It ' if rest else ''}averages {number(best)}"
    named = rest[: rivals_to_name(len(averages))]
    if len(named) < len(rest):
        return f"{opening}; next is {named[0]}."
    return f"{opening}, against {listed(named)}." if named else f"{opening}."
