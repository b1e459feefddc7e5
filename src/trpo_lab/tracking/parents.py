"""The MLflow run under which a configuration's seeds nest, and its across-seed curves."""

import time
from collections import defaultdict
from typing import Any

import numpy as np

from trpo_lab.config.parameters import Parameters
from trpo_lab.tracking import store as tags
from trpo_lab.tracking.backend import Point
from trpo_lab.tracking.fingerprint import hash_of
from trpo_lab.tracking.mean_curves import next_colour
from trpo_lab.tracking.records import PlannedRun
from trpo_lab.tracking.store import Store

_MOST_POINTS = 200


class Parents:
    def __init__(self, store: Store, experiment_id: str) -> None:
        self._store, self._experiment = store, experiment_id
        self._ids: dict[str, list[str]] = defaultdict(list)
        self._summarised: dict[str, str] = {}
        self._colours: dict[str, str] = {}
        for run in store.backend.search([experiment_id], {tags.KIND: "configuration"}):
            self._ids[run.tags[tags.CONFIGURATION]].append(run.id)
            if tags.COLOUR in run.tags:
                self._colours[run.tags[tags.CONFIGURATION]] = run.tags[tags.COLOUR]
            if tags.MEMBERS in run.tags:
                self._summarised[run.id] = run.tags[tags.MEMBERS]

    def of(self, configuration: str, example: PlannedRun) -> str:
        return (
            self._ids[configuration][-1] if self._ids[configuration] else self._create(configuration, example)
        )

    def summarise(
        self, configuration: str, example: PlannedRun, finals: dict[str, Any], diverged: int
    ) -> str:
        """The parent showing these finished runs. Points cannot be replaced, so new seeds get a new one."""
        parent = self.of(configuration, example)
        members = hash_of([sorted(finals), diverged])
        is_bare = parent not in self._summarised and not (finals or diverged)
        if is_bare or self._summarised.get(parent) == members:
            return parent
        if parent in self._summarised:
            parent = self._create(configuration, example)
        self._store.tag(parent, tags.MEMBERS, "unfinished")
        curves = [self._store.history(run_id, "train/return") for run_id in finals]
        scores = [final for final in finals.values() if final is not None]  # a program may not evaluate
        metrics = _across_seeds([curve for curve in curves if curve], scores, diverged)
        self._store.log(parent, metrics, parameters(example.settings), {})
        self._store.tag(parent, tags.MEMBERS, members)
        self._summarised[parent] = members
        return parent

    def drop_superseded(self, configuration: str) -> None:
        while len(self._ids[configuration]) > 1:
            self._store.backend.delete_run(self._ids[configuration].pop(0))

    def _create(self, configuration: str, example: PlannedRun) -> str:
        colour = self._colours.setdefault(configuration, next_colour(self._colours.values()))
        labels = {tags.KIND: "configuration", tags.CONFIGURATION: configuration, tags.COLOUR: colour}
        run_id = self._store.backend.create_run(self._experiment, example.name, labels)
        self._store.backend.end_run(run_id)
        self._ids[configuration].append(run_id)
        return run_id


def parameters(settings: Parameters) -> dict[str, str]:
    """Values are spelled as on the command line."""
    words = {"True": "true", "False": "false", "None": "null"}
    return {key: words.get(str(value), str(value)) for key, value in settings.items()}


def _across_seeds(curves: list[dict[int, float]], finals: list[float], diverged: int) -> list[Point]:
    """Of the finished runs. Each curve counts only between its own first and last point."""
    now, steps = int(time.time() * 1000), np.unique([step for curve in curves for step in curve]).astype(int)
    steps = steps[
        np.unique(np.linspace(0, len(steps) - 1, min(len(steps), _MOST_POINTS)).round().astype(int))
    ]
    table = np.array(
        [np.interp(steps, list(curve), list(curve.values()), np.nan, np.nan) for curve in curves]
    )
    points: dict[tuple[str, int], float] = {}
    for step, column in zip(steps.tolist(), table.T, strict=True):
        points |= _summary("train/return", column[~np.isnan(column)], step)
    last = max(steps.tolist(), default=0)
    points |= _summary("eval/return", np.array(finals), last) | {("seeds/diverged", last): diverged}
    return [(name, float(value), now, step) for (name, step), value in points.items()]


def _summary(metric: str, values: np.ndarray, step: int) -> dict[tuple[str, int], float]:
    points = {(f"seeds/{metric}/count", step): float(len(values))}
    if len(values) > 0:
        points[f"seeds/{metric}/mean", step] = values.mean()
    if len(values) > 1:
        points[f"seeds/{metric}/std", step] = values.std(ddof=1)
    return points
