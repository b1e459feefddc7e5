"""Random numbers on the CPU. A stream is one int64, which each draw advances in place."""

import numpy as np
import torch
from torch import Tensor

from trpo_lab.compiled.library import library


def streams_of(keys: np.ndarray) -> Tensor:
    """One for each uint64."""
    return torch.from_numpy(keys.astype(np.uint64, order="C").view(np.int64))


def branch(streams: Tensor, number: int) -> Tensor:
    """Other streams, which are independent of these and of those of any other number."""
    branched = torch.empty_like(streams)
    library().branches(streams, branched, streams.numel(), number)
    return branched


def uniform(streams: Tensor, count: int) -> Tensor:
    """float64 [stream, count], in [0, 1)."""
    drawn = streams.new_empty(len(streams), count, dtype=torch.float64)
    library().uniforms(streams, drawn, *drawn.shape)
    return drawn


def normal(streams: Tensor, count: int) -> Tensor:
    """float64 [stream, count]"""
    drawn = streams.new_empty(len(streams), count, dtype=torch.float64)
    library().normals(streams, drawn, *drawn.shape)
    return drawn


def permutations(streams: Tensor, count: int, size: int) -> Tensor:
    """[count, stream, size]"""
    drawn = streams.new_empty(count, len(streams), size)
    library().permutations(streams, drawn, len(streams), count, size)
    return drawn
