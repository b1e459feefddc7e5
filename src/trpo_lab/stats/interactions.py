"""How far the effect of one key depends on another. Scores are `[row, column, ...]`, an axis for each."""

import math

import numpy as np

from trpo_lab.stats.bets import Chosen, Leads

type Corners = tuple[int, int, int, int]
"""Two rows and two columns: the first row's lead over the second, in the first column less the second."""


def largest_contrast(means: np.ndarray) -> Corners:
    leads = means[:, None] - means[None]
    first, second = divmod(int(np.ptp(leads, axis=-1).argmax()), len(means))
    if not np.ptp(leads[first, second]):
        return 0, 1, 0, 1
    if leads[first, second].mean() < 0:
        first, second = second, first
    return first, second, int(leads[first, second].argmax()), int(leads[first, second].argmin())


def contrast(plus: np.ndarray, minus: np.ndarray, corners: Corners) -> np.ndarray:
    """The cells that add to it are taken from `plus`, and the others from `minus`."""
    first, second, here, there = corners
    return np.asarray(plus[first, here] - minus[second, here] - minus[first, there] + plus[second, there])


def bet_on_contrast(low: np.ndarray, high: np.ndarray, corners: Corners) -> Chosen:
    """`[row, column, seed]`, in [0, 1]: the least and the most that each score can be."""
    rows, columns, seeds = low.shape
    least, most = contrast(low, high, corners) / 2, contrast(high, low, corners) / 2
    return Chosen(Leads(least, most, np.ones(seeds), reach=2), math.comb(rows, 2) * math.comb(columns, 2))
