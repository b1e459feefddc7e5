"""What an export keeps of one training: taken alike from a run's record and from its repetition."""

import hashlib
from dataclasses import dataclass
from typing import Self

import numpy as np

from trpo_lab.export.contents import TRAINING_RETURN
from trpo_lab.results.curves import Curve
from trpo_lab.results.runs import Run
from trpo_lab.tracking.fingerprint import Fingerprint, is_path, is_variable
from trpo_lab.tracking.run_folder import Points, digest


@dataclass(frozen=True)
class Outcome:
    digest: str
    policy: str | None
    curve: Curve
    metrics: dict[str, float]
    """The last value of each."""

    @classmethod
    def of(cls, points: Points, policy: bytes | None) -> Self:
        weights = hashlib.sha256(policy).hexdigest()[:16] if policy else None
        last = {name: value for (_, name), value in sorted(points.items())}
        return cls(digest(points), weights, curve_in(points, TRAINING_RETURN), last)

    def agrees_with(self, run: Run) -> bool:
        is_scored_alike = run.final is None or run.final == self.metrics.get("eval/return")
        return is_scored_alike and np.array_equal(run.curve.values, self.curve.values)


def curve_in(points: Points, metric: str) -> Curve:
    steps = [step for step, name in points if name == metric]
    return Curve.of(steps, [points[step, metric] for step in steps])


def portable(code: Fingerprint) -> Fingerprint:
    """A file's name changes with its place, and a variable's hash could be that of a password."""
    return {
        name: value
        for name, value in code.items()
        if not (is_path(name) or is_variable(name) or name == "PYTHONPATH")
    }
