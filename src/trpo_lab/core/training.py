"""A population from start to end: iterate, evaluate, and let go of each run as it ends."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor

from trpo_lab.config.run import RunSpec
from trpo_lab.core.evaluation import env_for, evaluate
from trpo_lab.core.loop import iterate
from trpo_lab.core.normalization import Scaler
from trpo_lab.core.numerics.run_tensors import concatenate, flatten, nest, select
from trpo_lab.core.population import Population, State
from trpo_lab.core.schedules import Progress
from trpo_lab.core.streams import Purpose, Streams
from trpo_lab.envs.subset import RunSubset

_AVERAGED = {"update/passes": "total/passes_per_update", "update/bound": "total/bound_share"}


@dataclass
class Iteration:
    """What one run did in one iteration."""

    run: int
    """Its place among the specs that the training was given."""
    step: int
    metrics: dict[str, float]
    status: Literal["finished", "diverged"] | None = None
    """Set on the run's last iteration."""
    policy: dict[str, Tensor] | None = None
    """The final policy of a finished run."""
    before: Snapshot | None = None
    """On a run's last iteration, its state before it, unless there was none or it cannot be saved."""


@dataclass
class Snapshot:
    """One run between two iterations. Each tensor keeps a run axis of length 1."""

    tensors: dict[str, Tensor]
    counters: dict[str, Any]


class Training:
    def __init__(self, specs: Sequence[RunSpec], snapshots: Sequence[Snapshot] = ()) -> None:
        """`snapshots`, if given, are one for each run, all of the same iteration."""
        settings = specs[0].settings
        streams = Streams([spec.seed for spec in specs], settings.env.id)
        keys = streams.keys(Purpose.ENVIRONMENT, settings.rollout.envs)
        self._env = env_for(settings, keys)
        self._runs = list(range(len(specs)))
        self._totals: list[dict[str, float]] = [dict(each.counters["totals"]) for each in snapshots]
        self._totals = self._totals or [{} for _ in specs]
        progress = [Progress(settings.steps) for _ in specs]
        state = None
        if snapshots:
            progress = [Progress(settings.steps, **each.counters["progress"]) for each in snapshots]
            tensors = nest(concatenate(each.tensors for each in snapshots))
            self._env.restore(tensors.pop("env"))
            state = State(**tensors)
        self._population = Population(specs, self._env, progress, state)

    def __iter__(self) -> Iterator[list[Iteration]]:
        with closing(self._env):
            while self._runs:
                before = self._snapshots(self._rows_that_may_end())
                # A diverging run overflows in its own rows only, and is reported as diverged.
                with torch.inference_mode(), np.errstate(all="ignore"):
                    iterations = self._iterate()
                    self._drop_ended(iterations)
                for iteration in iterations:
                    iteration.before = before.get(iteration.run) if iteration.status else None
                yield iterations

    def snapshots(self) -> dict[int, Snapshot]:
        """Of each run that is still training; none if the environment cannot be saved."""
        return self._snapshots(range(len(self._runs)))

    def _rows_that_may_end(self) -> list[int]:
        population = self._population
        rollout, patience = population.settings.rollout, population.settings.stop.patience
        most_steps = rollout.envs * (rollout.steps or population.env.shape.max_steps or 0)
        return [
            row
            for row, progress in enumerate(population.progress)
            if progress.iteration
            and (progress.ends_within(most_steps) or (patience and progress.stalled + 1 >= patience))
        ]

    def _snapshots(self, rows: Sequence[int]) -> dict[int, Snapshot]:
        env_state = self._population.env.state() if rows else None
        if env_state is None:
            return {}
        tensors = flatten({**vars(self._population.state), "env": env_state})
        return {
            self._runs[row]: Snapshot(
                {name: _own(tensor[row : row + 1]) for name, tensor in tensors.items()},
                {
                    "progress": self._population.progress[row].without_budget(),
                    "totals": dict(self._totals[self._runs[row]]),
                },
            )
            for row in rows
        }

    def _iterate(self) -> list[Iteration]:
        population, started = self._population, time.perf_counter()
        metrics, steps, finite = iterate(population)
        seconds = (time.perf_counter() - started) / len(self._runs)
        stacked = torch.stack([values.double() for values in metrics.values()], 1)
        table = (stacked + 0.0).tolist()  # the sign of a clamped zero depends on the processor
        every, patience = population.settings.eval.every, population.settings.stop.patience
        iterations, due = [], []
        for row, (taken, is_finite) in enumerate(zip(steps.tolist(), finite.tolist(), strict=True)):
            progress, run = population.progress[row], self._runs[row]
            points = {
                name: value for name, value in zip(metrics, table[row], strict=True) if math.isfinite(value)
            }
            progress.advance(taken, points.get("train/return"))
            iteration = Iteration(run, progress.steps, points)
            if not is_finite:
                iteration.status = "diverged"
            elif progress.ends_within(0) or (patience and progress.stalled >= patience):
                iteration.status = "finished"
            if is_finite and (iteration.status or (every and progress.steps % every < taken)):
                due.append(row)
            self._add_to_totals(iteration, progress, seconds)
            iterations.append(iteration)
        if due:
            self._evaluate(due, iterations)
        return iterations

    def _add_to_totals(self, iteration: Iteration, progress: Progress, seconds: float) -> None:
        totals, points = self._totals[iteration.run], iteration.metrics
        added = {name: points[name] for name in _AVERAGED if name in points} | {"seconds": seconds}
        del points["update/passes"]  # only its mean is of use, and each point costs MLflow time
        for name, value in added.items():
            totals[name] = totals.get(name, 0.0) + value
        if iteration.status:
            points |= {
                mean: totals[name] / progress.iteration for name, mean in _AVERAGED.items() if name in totals
            }
            points |= {"total/iterations": float(progress.iteration), "time/train_seconds": totals["seconds"]}

    def _evaluate(self, rows: list[int], iterations: list[Iteration]) -> None:
        population, index = self._population, torch.tensor(rows)
        theta, scaler = population.state.theta[index], Scaler(**select(population.state.scaler, index))
        seeds = [population.specs[row].seed for row in rows]
        metrics = evaluate(population.settings, seeds, population.policy, theta, scaler)
        for place, row in enumerate(rows):
            iteration, points = (
                iterations[row],
                {name: values[place].item() for name, values in metrics.items()},
            )
            iteration.metrics |= {name: value for name, value in points.items() if math.isfinite(value)}
            score = points["eval/return"]
            if iteration.status and not math.isfinite(score):
                iteration.status = "diverged"
            elif iteration.status:
                tensors = {"theta": theta, **scaler._asdict()}
                iteration.policy = {name: _own(tensor[place].flatten()) for name, tensor in tensors.items()}
                iteration.policy |= {
                    f"fixed/{name}": _own(each) for name, each in population.policy.model.fixed.items()
                }

    def _drop_ended(self, iterations: list[Iteration]) -> None:
        rows = [row for row, iteration in enumerate(iterations) if iteration.status is None]
        if len(rows) == len(iterations):
            return
        self._runs, old = [self._runs[row] for row in rows], self._population
        if rows:
            env = RunSubset(self._env, torch.tensor(self._runs), len(self._totals))
            specs, progress = [old.specs[row] for row in rows], [old.progress[row] for row in rows]
            self._population = Population(
                specs, env, progress, State(**select(vars(old.state), torch.tensor(rows)))
            )


def _own(tensor: Tensor) -> Tensor:
    return tensor.cpu().clone(memory_format=torch.contiguous_format)
