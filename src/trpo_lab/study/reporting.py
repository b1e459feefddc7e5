"""The findings of a sweep, whether or not it is a study."""

from typing import Any

from trpo_lab.errors import UserError
from trpo_lab.report.build import Options
from trpo_lab.report.canvas import Canvas
from trpo_lab.report.findings import Findings
from trpo_lab.report.sweeps import sweep_findings
from trpo_lab.results.runs import Score
from trpo_lab.results.tracked import History


def findings_of(
    experiment: str, study: Any, canvas: Canvas, history: History, options: Options
) -> tuple[str, Score, Findings]:
    """With the report's title and score. `study` is a `StudyRecord`, as it is or as it was stored."""
    if not study:
        score = options.score or "final"
        return experiment, score, sweep_findings(canvas, score, options.margin)
    if not options.normalize or options.margin is not None:
        raise UserError(
            "A study's margins are declared with it, so --margin and --no-normalize do not apply."
        )
    # Only a study's report pays for these imports.
    from trpo_lab.study.declaration import StudyRecord
    from trpo_lab.study.evidence import Evidence
    from trpo_lab.study.findings import study_findings

    evidence = Evidence(StudyRecord.model_validate(study), canvas.results, history)
    score = options.score or evidence.study.score
    return evidence.study.name, score, study_findings(evidence, canvas, score)
