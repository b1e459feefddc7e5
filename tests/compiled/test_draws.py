import numpy as np
import torch
from scipy import stats

from trpo_lab.compiled import draws


def streams(count):
    return draws.branch(draws.streams_of(np.arange(count)), 0)


def test_uniform_numbers_are_splitmix64s():
    def splitmix(state):
        while True:
            word = state = (state + 0x9E3779B97F4A7C15) % 2**64
            word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9 % 2**64
            word = (word ^ word >> 27) * 0x94D049BB133111EB % 2**64
            yield ((word ^ word >> 31) >> 11) / 2**53

    seeds = [0, 1234567, 2**64 - 1]
    ours = draws.streams_of(np.array(seeds, np.uint64))
    drawn = torch.cat([draws.uniform(ours, 2), draws.uniform(ours, 40)], 1)
    assert drawn.tolist() == [[next(stream) for _ in range(42)] for stream in map(splitmix, seeds)]


def test_normal_numbers_are_normal_and_independent():
    drawn = draws.normal(streams(20), 10_000).numpy()
    assert stats.kstest(drawn.ravel(), "norm").pvalue > 1e-3
    lagged = np.corrcoef([*drawn[:, 1:], *drawn[:, :-1]])
    assert np.abs(lagged - np.eye(40)).max() < 0.045


def test_every_permutation_is_as_likely():
    orders = draws.permutations(streams(100), 120, 4).flatten(0, 1)
    assert (orders.sort().values == torch.arange(4)).all()
    counts = orders.unique(dim=0, return_counts=True)[1]
    assert len(counts) == 24
    assert stats.chisquare(counts).pvalue > 1e-3
