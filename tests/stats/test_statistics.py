"""The descriptive statistics against SciPy and against sums written out."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from trpo_lab.results import curves
from trpo_lab.results.curves import Curve
from trpo_lab.stats import aggregates
from trpo_lab.stats.intervals import ALPHA, Interval, mean_interval, mean_of

RANDOM = st.integers(0, 2**32).map(np.random.default_rng)


def sample(*environments):
    return {f"env{index}": dict(enumerate(values)) for index, values in enumerate(environments)}


@given(RANDOM, st.integers(3, 30), st.integers(1, 4))
def test_an_arms_interval_is_the_t_interval_of_each_seeds_mean(generator, seeds, environments):
    scores = generator.normal(size=(environments, seeds))
    expected = stats.ttest_1samp(scores.mean(axis=0), 0).confidence_interval(1 - ALPHA)
    found = mean_interval(sample(*scores), paired=True)
    assert (found.low, found.high) == pytest.approx(tuple(expected))


def test_environments_weigh_alike_however_many_runs_they_have():
    assert mean_of(sample([1.0] * 30, [0.0] * 3)) == 0.5


@given(RANDOM, st.integers(1, 15), st.integers(1, 15))
def test_aggregates(generator, first, second):
    a, b = generator.integers(0, 8, (3, first)) / 5, generator.integers(0, 8, (3, second)) / 5
    assert aggregates.iqm(list(a)) == pytest.approx(stats.trim_mean(a, 0.25, axis=None))
    assert aggregates.median(list(a)) == pytest.approx(np.median(a.mean(axis=1)))
    assert aggregates.optimality_gap(list(a)) == pytest.approx(1 - np.minimum(a, 1).mean())
    wins = stats.mannwhitneyu(a, b, axis=1, method="exact").statistic.mean() / (first * second)
    assert aggregates.probability_of_improvement(sample(*a), sample(*b)) == pytest.approx(wins)
    profile = aggregates.performance_profile(sample(*a), np.array([0.0, 0.6]))
    assert profile == pytest.approx([(a > 0).mean(), (a > 0.6).mean()])


def test_bootstrap_agrees_with_scipy_and_ignores_the_order_of_rows():
    scores = np.random.default_rng(0).lognormal(size=200)
    ours = aggregates.bootstrap(aggregates.iqm, sample(scores))
    theirs = stats.bootstrap(
        [scores],
        lambda x, axis: stats.trim_mean(x, 0.25, axis),
        confidence_level=1 - ALPHA,
        method="percentile",
        rng=0,
    )
    assert (ours.low, ours.high) == pytest.approx(tuple(theirs.confidence_interval), abs=0.02)
    assert aggregates.bootstrap(aggregates.iqm, sample(scores[::-1])) == ours


def test_bootstrap_resamples_within_environments():
    assert aggregates.bootstrap(aggregates.iqm, sample([0.0] * 4, [1.0] * 4)) == Interval(0.5, 0.5, 0.5)


def test_curve_measures():
    assert Curve.of(range(1, 101), range(1, 101)).level() == 95.5
    assert Curve.of([10, 40], [1, 5]).mean_over(100) == pytest.approx((10 * 1 + 30 * 5 + 60 * 5) / 100)
    values = np.array([0.0, 4, 2, 10, 7])
    assert curves.swing(values) == pytest.approx(stats.iqr([4, -2, 8, -3]) / 10)
    assert curves.drawdown(values) == pytest.approx(0.3)
    assert curves.seed_spread(np.array([[0.0, 8], [2, 10], [4, 12]])) == pytest.approx(2 / 8)


def test_a_grid_bridges_gaps_but_never_extends_a_curve():
    on_grid = Curve.of([15, 20, 40], [1, 3, 6]).on_grid(curves.window_ends(50, 5))
    np.testing.assert_array_equal(on_grid, [np.nan, 2, 4, 6, np.nan])


def test_one_lucky_episode_does_not_reach_a_threshold():
    curve, windows = Curve.of([1, 2, 3, 4, 5, 6], [0, 9, 1, 1, 8, 8]), curves.window_ends(6, 3)
    assert curves.steps_to_reach(curve, 8, windows) == 6
    assert curves.steps_to_reach(curve, 8.5, windows) is None
