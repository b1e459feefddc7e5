"""What a study is told before its first run. A stored study is spared this, so that it still opens."""

from collections.abc import Sequence

from trpo_lab.config.limits import MAX_RUNS
from trpo_lab.errors import UserError
from trpo_lab.study.declaration import (
    FEWEST_TUNING_SEEDS,
    MAX_COMPARED_POINTS,
    Beats,
    LessSensitive,
    OnGrid,
    Study,
    arms_of,
    file_of,
)
from trpo_lab.tracking.records import PlannedRun
from trpo_lab.wording import listed


def check_size(study: Study, fresh_seeds: int, tuning_seeds: int) -> None:
    runs = len(study.environments) * sum(
        (len(arm.grid or study.tuning.multiples()) if arm.tune else 0) * tuning_seeds
        + arm.points(study.sensitivity) * fresh_seeds
        for arm in study.arms.values()
    )
    if runs > MAX_RUNS:
        raise UserError(f"The study {study.name} asks for {runs:,} runs; the limit is {MAX_RUNS:,}.")
    if tuning_seeds < FEWEST_TUNING_SEEDS and any(arm.tune for arm in study.arms.values()):
        raise UserError(
            f"In {file_of(study.name)}, study.tuning.seeds: expected {FEWEST_TUNING_SEEDS} seeds or more, "
            f"but got {tuning_seeds}. With fewer, luck in tuning makes false winners."
        )
    compares_grids = any(isinstance(claim, LessSensitive) for claim in study.claims.values())
    if compares_grids and study.sensitivity.points > MAX_COMPARED_POINTS:
        raise UserError(
            f"In {file_of(study.name)}, study.sensitivity.points: expected at most {MAX_COMPARED_POINTS} for "
            f"a claim of the kind less_sensitive, but got {study.sensitivity.points}."
        )


def notices_on_scales(study: Study, runs: Sequence[PlannedRun]) -> list[str]:
    """`runs` has one of each arm on each environment, or more."""
    notices = []
    for name, claim in study.claims.items():
        on_mean = isinstance(claim, OnGrid) or (isinstance(claim, Beats) and claim.by == "mean")
        bare = dict.fromkeys(
            run.settings["env"]
            for run in runs
            if run.labels["arm"] in arms_of(claim) and None in (run.floor, run.reference)
        )
        if on_mean and bare and not getattr(claim, "bounds", None):
            notices.append(
                f"The claim {name} is on the mean, so it will be untestable: there is no scale on "
                f"{listed(bare)}. Set env.floor and env.reference."
            )
    return notices
