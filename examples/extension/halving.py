"""A schedule: halve Δ at even intervals."""

from trpo_lab.core.schedules import Progress


def halving(progress: Progress, *, stages: int) -> float:
    return 0.5 ** int(stages * progress.elapsed)
