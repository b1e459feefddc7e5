"""Step two, maximise: gives each block of runs its problem, and joins what the update makes of them."""

import math
from collections import defaultdict
from collections.abc import Iterator

import torch
from torch import Tensor

from trpo_lab.core.kernels import blocks
from trpo_lab.core.numerics.run_tensors import Tensors, concatenate, select
from trpo_lab.core.population import Metrics, Population
from trpo_lab.core.problem import ConstrainedProblem, Problem, maximise
from trpo_lab.core.surrogate import Batch, Surrogate

_SHORTEST = 32
_MOST_MINIBATCHES = 4
"""Past this a block grows no more, since its whole batch must still fit in memory."""


def maximise_surrogate(population: Population, batch: Batch) -> tuple[Tensor, Tensors, Metrics]:
    """The new θ, what the update keeps for the next one, and its metrics."""
    state, streams, region = population.state, population.streams, population.parts.get("region")
    radius, keywords = _radii(population) if region else None, _keywords(population)
    bonus = population.per_run(lambda run: run.entropy) if population.settings.entropy else None
    most = population.per_run(lambda run: run.max_grad_norm) if population.settings.max_grad_norm else None
    results = []
    for rows, block in _blocks(population, batch):
        surrogate = Surrogate(
            population.policy, state.theta[rows], block, None if bonus is None else bonus[rows]
        )
        problem = Problem(
            surrogate,
            streams[rows],
            select(state.update, rows),
            max_grad_norm=None if most is None else most[rows],
        )
        if region and radius is not None:
            own = region.code(**select(region.keywords, rows))
            problem = ConstrainedProblem(**vars(problem), region=own, radius=_round_down(radius[rows]))
        theta, metrics = maximise(problem, population.parts["update"].code, select(keywords, rows))
        del surrogate.start  # it points back, and the cycle would hold this block's activations
        places = torch.arange(len(state.theta))[rows]
        results.append({"theta": theta, "memory": problem.memory, "metrics": metrics, "place": places})
    joined = concatenate(results)
    joined = select(joined, joined["place"].argsort())
    return (
        joined["theta"],
        joined["memory"],
        joined["metrics"] | ({} if radius is None else {"update/delta": radius}),
    )


def _keywords(population: Population) -> Tensors:
    """The update's, with the learning rate as it now stands."""
    keywords = dict(population.parts["update"].keywords)
    if "lr" in population.specs[0].parts["update"].values:
        keywords["lr"] = keywords["lr"] * population.annealed(lambda run: run.lr_final_fraction)
    if loss := population.parts.get("loss"):
        keywords |= {"loss": loss.code, "own": loss.keywords}
    return keywords


def _radii(population: Population) -> Tensor:
    """float64 [run]: Δ for this update."""
    radii = []
    for spec, progress in zip(population.specs, population.progress, strict=True):
        progress.share = float(population.parts["schedule"].code(progress, **spec.parts["schedule"].keywords))
        if not 0 < progress.share < math.inf:
            raise ValueError(f"The schedule gave {progress.share}; it must give a positive share of delta.")
        radii.append(spec.settings.delta * progress.share)
    return torch.tensor(radii, dtype=torch.float64)


def _round_down(radius: Tensor) -> Tensor:
    """To float32, so that a distance within the result is within the Δ that is logged."""
    nearest = radius.float()
    return torch.where(nearest > radius, nearest.nextafter(torch.zeros_like(nearest)), nearest)


def _blocks(population: Population, batch: Batch) -> Iterator[tuple[slice | Tensor, Batch]]:
    """Some runs, and their batch with most of its padding cut off.

    A run's bits depend on how much padding is left, so that follows from its own longest episode alone.
    """
    (runs, samples), copies = batch.weight.shape, population.settings.rollout.envs
    minibatch = population.specs[0].parts["update"].count("minibatch")
    steps, by_length = samples // copies, defaultdict(list)

    def blocks_of(runs: int, samples: int) -> list[slice]:
        at_once = min(samples, max(minibatch or samples, samples // _MOST_MINIBATCHES))
        return blocks(runs, at_once * population.policy.model.width, batch.weight.device)

    for run, longest in enumerate((batch.weight > 0).view(runs, copies, steps).sum(2).amax(1).tolist()):
        length = max(_SHORTEST, 1 << (longest - 1).bit_length())
        by_length[min(steps, length + -length % population.policy.model.sequence)].append(run)
    if list(by_length) == [steps]:
        yield from ((rows, batch.rows(rows)) for rows in blocks_of(runs, samples))
        return
    for length, members in by_length.items():
        kept = torch.arange(samples).view(copies, steps)[:, :length].flatten()
        for block in blocks_of(len(members), len(kept)):
            rows = torch.tensor(members[block])
            yield rows, batch.rows(rows).samples(kept)
