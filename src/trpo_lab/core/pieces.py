"""Splits a population's batch into the pieces that are updated together."""

from collections import defaultdict
from collections.abc import Iterator

import torch
from torch import Tensor

from trpo_lab.core.kernels import blocks
from trpo_lab.core.surrogate import Batch

_SHORTEST = 32
_MOST_MINIBATCHES = 4
"""Past this a block grows no more, since its whole batch must still fit in memory."""


def pieces(
    batch: Batch, copies: int, width: int, minibatch: int | None
) -> Iterator[tuple[slice | Tensor, Batch]]:
    """Some runs, and their batch with most of its padding cut off.

    A run's bits depend on how much padding is left, so that follows from its own longest episode alone.
    """
    runs, samples = batch.weight.shape
    steps, by_length = samples // copies, defaultdict(list)

    def blocks_of(runs: int, samples: int) -> list[slice]:
        at_once = min(samples, max(minibatch or samples, samples // _MOST_MINIBATCHES))
        return blocks(runs, at_once * width, batch.weight.device)

    for run, longest in enumerate((batch.weight > 0).view(runs, copies, steps).sum(2).amax(1).tolist()):
        by_length[min(steps, max(_SHORTEST, 1 << (longest - 1).bit_length()))].append(run)
    if list(by_length) == [steps]:
        yield from ((rows, batch.rows(rows)) for rows in blocks_of(runs, samples))
        return
    for length, members in by_length.items():
        kept = torch.arange(samples).view(copies, steps)[:, :length].flatten()
        for block in blocks_of(len(members), len(kept)):
            rows = torch.tensor(members[block])
            yield rows, batch.rows(rows).samples(kept)
