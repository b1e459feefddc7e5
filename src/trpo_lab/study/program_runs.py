"""What a study with an outside program must settle before it is judged."""

from collections.abc import Sequence

from trpo_lab.errors import UserError
from trpo_lab.results.runs import Run
from trpo_lab.results.score_kinds import score_alike

_TOO_VARIED_FOR_CHANCE = 5
"""Distinct values in a curve. Two honest runs can share a flat one."""


def make_comparable(runs: Sequence[Run]) -> list[str]:
    """Gives all the runs one kind of score, and returns any note on that."""
    _refuse_copies([run for run in runs if "command" in run.settings])
    return score_alike(runs, "final")


def _refuse_copies(runs: Sequence[Run]) -> None:
    """One run counted many times would decide any claim."""
    seen: dict[tuple[str, bytes, bytes], Run] = {}
    for run in runs:
        first = seen.setdefault((run.method, run.curve.steps.tobytes(), run.curve.values.tobytes()), run)
        is_another = (first.seed, first.env) != (run.seed, run.env)
        if is_another and len(set(run.curve.values)) >= _TOO_VARIED_FOR_CHANCE:
            raise UserError(
                f"The program of the arm '{run.method}' wrote the same log for seed {first.seed} on "
                f"{first.env} and for seed {run.seed} on {run.env}. It must use {{seed}} and {{env}}."
            )
