"""`trpo_lab.compare`."""

import math

import pandas as pd

from trpo_lab.analysis.duel import EVEN_SHARE
from trpo_lab.analysis.importers.rows import finish_runs, runs_of_rows
from trpo_lab.analysis.importers.sheet import Sheet
from trpo_lab.analysis.importers.tables import table_rows
from trpo_lab.analysis.pairwise import judge_scores
from trpo_lab.analysis.results import Results, Score
from trpo_lab.analysis.verdicts import By, Verdict
from trpo_lab.errors import UserError, nearest


def compare(
    frame: pd.DataFrame,
    a: str,
    b: str,
    *,
    score: Score = "final",
    by: By | None = None,
    margin: float | None = None,
    normalize: bool = True,
    paired: bool | None = None,
) -> Verdict:
    """Does the arm `a` beat the arm `b`? The answer has `verdict`, `outcome`, `estimate`, `low` and `high`.

    `by` is "mean" or "rank", and `other` holds the other answer. By default the mean is judged where the
    frame has a `floor` and a `reference`, and otherwise which arm wins more often.

    `frame` is tidy, as `load` returns it; `env` and `step` may be absent. Runs from `load` are paired by
    seed and any others are not, unless `paired` says otherwise.
    """
    if not isinstance(frame, pd.DataFrame):
        raise UserError(f"compare takes a DataFrame, such as load returns, not a {type(frame).__name__}.")
    if score not in ("final", "mean"):
        raise UserError(f"score is 'final' or 'mean', not '{score}'.")
    if by not in (None, "mean", "rank"):
        raise UserError(f"by is 'mean' or 'rank', not '{by}'.")
    check_margin(margin)
    if by == "rank" and margin is not None and margin >= EVEN_SHARE:
        raise UserError(f"By rank the margin is a lead over half of the wins, so under 0.5, not {margin}.")
    sheet = Sheet.of_frame(frame, "The frame")
    runs = runs_of_rows(table_rows(sheet, default_arm="unnamed"), sheet.notes)
    notes = sheet.notes + finish_runs(runs)
    results = Results(runs, paired, normalize)
    a, b = str(a).strip(), str(b).strip()
    for arm in (a, b):
        if arm not in results.arms:
            raise UserError(f"There is no arm '{arm}'. {nearest(arm, results.arms)}")
    if a == b:
        raise UserError(f"Both arms are '{a}'.")
    return judge_scores(results, a, b, score, margin, by).noting(*notes)


def check_margin(margin: float | None) -> None:
    if margin is not None and not 0 < margin < math.inf:
        raise UserError(f"The margin must be a number above 0, not {margin}.")
