"""What a report says beyond the arms' scores."""

from dataclasses import dataclass, field

from trpo_lab.report.document import Figure, Table
from trpo_lab.results.runs import Score
from trpo_lab.verdicts.answer import Answer, OpenQuestions
from trpo_lab.verdicts.ranking import Ranking
from trpo_lab.verdicts.traits import cost, steadiness
from trpo_lab.verdicts.verdict import Verdict


@dataclass
class Findings:
    verdicts: list[Verdict]
    arms_to_draw: list[str]
    ranking: Ranking
    answers: list[Answer]
    still_open: OpenQuestions | None = None
    are_declared: bool = False
    """Whether the verdicts are on a study's claims, and so come first."""
    effects: list[Verdict] = field(default_factory=list)
    question: str = ""
    other_score: Score | None = None
    """A score that a claim rests on, though it is not the report's."""
    figures: list[Figure] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    method: list[str] = field(default_factory=list)
    method_tables: list[Table] = field(default_factory=list)


def answers_of(ranking: Ranking) -> list[Answer]:
    return [*map(ranking.answer, ranking.scores), *filter(None, [steadiness(ranking), cost(ranking)])]
