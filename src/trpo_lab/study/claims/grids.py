"""What the claims on grids share: their scores, task by task, and the reasons that they cannot be judged."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from trpo_lab.results.runs import Results
from trpo_lab.stats.grids import pair_means
from trpo_lab.stats.intervals import shared_environments
from trpo_lab.study.claims.learning import where_learned
from trpo_lab.study.claims.measures import measure_of, never_logged
from trpo_lab.study.declaration import Insensitive, LessSensitive
from trpo_lab.study.evidence import Evidence
from trpo_lab.verdicts.caveats import account_for_runs
from trpo_lab.verdicts.duel import NO_SCALE
from trpo_lab.verdicts.likeness import why_unlike
from trpo_lab.verdicts.measure import Measure, on_scale
from trpo_lab.verdicts.verdict import Verdict, untestable
from trpo_lab.wording import listed


@dataclass(frozen=True)
class GridScores:
    """One grid on one task."""

    arms: list[str]
    scores: np.ndarray
    """`[setting, seed]`, in [0, 1] or NaN."""
    planned: np.ndarray
    """Whether the setting was given that seed: rounds drop the settings that are settled."""

    @classmethod
    def of(cls, results: Results, arms: Sequence[str], env: str, measure: Measure) -> Self:
        cells = [results.arms[arm][env] for arm in arms]
        scale = measure.scale(run for cell in cells for run in cell)
        assert scale is not None
        rows = [on_scale(measure.merits(cell), scale) for cell in cells]
        seeds = sorted({seed for row in rows for seed in row}, key=str)
        scores = np.array([[row.get(seed, math.nan) for seed in seeds] for row in rows])
        return cls(list(arms), scores, np.array([[seed in row for seed in seeds] for row in rows]))

    @property
    def seeds(self) -> int:
        return int(self.scores.shape[1])

    def losses(self) -> np.ndarray:
        return pair_means(self.scores, self.planned)

    def widest_pair(self) -> tuple[int, int]:
        """The best setting and the worst."""
        return divmod(int(self.losses().argmax()), len(self.arms))

    def gap(self, without: int | None = None) -> float:
        kept = [index for index in range(len(self.arms)) if index != without]
        return float(self.losses()[np.ix_(kept, kept)].max())

    def counts(self, env: str) -> dict[str, dict[str, int]]:
        known = (~np.isnan(self.scores)).sum(axis=1)
        return {arm: {env: int(count)} for arm, count in zip(self.arms, known, strict=True)}


def unread(evidence: Evidence, *methods: str) -> Verdict | None:
    for method in methods:
        if method not in evidence.grids:
            key = _unread_keys(evidence, method)
            return untestable(f"The arm {method} does not read {key}: every value gives the very same runs.")
    return None


def _unread_keys(evidence: Evidence, method: str) -> str:
    varied, unread = evidence.study.arms[method].varied, evidence.record.unread.get(method, [])
    return listed([key for key in varied if key in unread] or varied)


def judge_grids(
    evidence: Evidence,
    claim: Insensitive | LessSensitive,
    grids: Mapping[str, Sequence[str]],
    judge: Callable[[Sequence[str], Measure], Verdict],
) -> Verdict:
    """`grids` has each method's arms. `judge` gets the environments on which the claim can be judged."""
    results, measure = evidence.results, measure_of(evidence, claim)
    arms = [arm for grid in grids.values() for arm in grid]
    envs = shared_environments(*(results.arms[arm] for arm in arms))
    if objection := never_logged(results, claim, arms):
        return objection
    if reason := why_unlike(results, arms, envs):
        return untestable(reason)
    if bare := [env for env in envs if not measure.scale(r for arm in arms for r in results.arms[arm][env])]:
        return untestable(NO_SCALE.format(listed(bare)))
    verdict = where_learned(results, grids, envs, lambda learned: judge(learned, measure))
    return account_for_runs(verdict, results, arms, measure).noting(*_notes_on_unread(evidence, *grids))


def _notes_on_unread(evidence: Evidence, *methods: str) -> list[str]:
    """A setting can be read on some environments only. The others have no grid."""
    notes = []
    for method in methods:
        varied = evidence.results.arms[evidence.main_arm(method)]
        if fixed := [env for env in evidence.results.scales if env not in varied]:
            key = _unread_keys(evidence, method)
            notes.append(f"Left out, as {method} does not read {key} there: {listed(fixed)}.")
    return notes


def unit_of(measure: Measure) -> str:
    return f"{measure.name}, as a share of its bounds," if measure.bounds else f"normalised {measure.name}"
