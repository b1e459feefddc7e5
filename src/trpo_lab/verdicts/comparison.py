"""`trpo_lab.compare`."""

import math
from typing import Literal

import pandas as pd

from trpo_lab.errors import UserError, nearest
from trpo_lab.results.frames import runs_of_frame
from trpo_lab.results.presets import share_scales
from trpo_lab.results.runs import Metric, Results, Score
from trpo_lab.results.score_kinds import score_alike
from trpo_lab.verdicts.duel import EVEN_SHARE
from trpo_lab.verdicts.pairwise import judge_scores
from trpo_lab.verdicts.verdict import By, Verdict

type Better = Literal["higher", "lower"]


def compare(
    frame: pd.DataFrame,
    a: str,
    b: str,
    *,
    score: Score = "final",
    metric: str | None = None,
    better: Better | None = None,
    by: By | None = None,
    margin: float | None = None,
    normalize: bool = True,
    paired: bool | None = None,
) -> Verdict:
    """Does the arm `a` beat the arm `b`? The answer has `verdict`, `outcome`, `estimate`, `low` and `high`.

    `by` is "mean" or "rank", and `other` holds the other answer. By default the mean is judged where the
    frame has a `floor` and a `reference`, and otherwise which arm wins more often.

    `frame` is tidy, as `load` and `read` return it; `env` and `step` may be absent. Runs from `load` are
    paired by seed and any others are not, unless `paired` says otherwise.

    `metric` is a column to compare in place of the return. Higher wins, unless `better` is "lower".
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
    compared = metric_of(metric, better)
    notes: list[str] = []
    runs = runs_of_frame(frame, notes, metric)
    a, b, arms = str(a), str(b), dict.fromkeys(run.arm for run in runs)
    for arm in (a, b):
        if arm not in arms:
            raise UserError(f"There is no arm '{arm}'. {nearest(arm, arms)}")
    if a == b:
        raise UserError(f"Both arms are '{a}'.")
    runs = [run for run in runs if run.arm in (a, b)]
    share_scales(runs)
    notes += score_alike(runs, score)
    return judge_scores(Results(runs, paired, normalize, metric=compared), a, b, score, margin, by).noting(
        *notes
    )


def metric_of(name: str | None, better: Better | None) -> Metric | None:
    if better not in (None, "higher", "lower"):
        raise UserError(f"better is 'higher' or 'lower', not '{better}'.")
    if better and not name:
        raise UserError("'better' says which way a metric goes, so it needs a metric.")
    return Metric(name, better == "lower") if name else None


def check_margin(margin: float | None) -> None:
    if margin is not None and not 0 < margin < math.inf:
        raise UserError(f"The margin must be a number above 0, not {margin}.")
