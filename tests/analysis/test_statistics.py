"""The statistics against SciPy and against sums written out."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from trpo_lab.analysis import aggregates, curves
from trpo_lab.analysis.curves import Curve
from trpo_lab.analysis.equivalence import judge_flatness
from trpo_lab.analysis.intervals import ALPHA, Interval, difference, mean_of
from trpo_lab.analysis.verdicts import beats, judge_lead

RANDOM = st.integers(0, 2**32).map(np.random.default_rng)


def sample(*environments):
    return {f"env{index}": dict(enumerate(values)) for index, values in enumerate(environments)}


def ends(contrast):
    interval = contrast.interval()
    return interval.low, interval.high


@given(RANDOM, st.integers(3, 30), st.integers(1, 4))
def test_paired_interval_is_the_paired_t_test_on_each_seeds_mean(generator, seeds, environments):
    a, b = generator.normal(size=(2, environments, seeds))
    expected = stats.ttest_rel(a.mean(axis=0), b.mean(axis=0)).confidence_interval(1 - ALPHA)
    assert ends(difference(sample(*a), sample(*b), paired=True)) == pytest.approx(tuple(expected))


@given(RANDOM, st.integers(3, 30), st.integers(3, 30))
def test_unpaired_interval_has_welchs_error_and_is_never_narrower(generator, first, second):
    a, b = generator.normal(size=first), generator.normal(scale=3, size=second)
    welch, ours = stats.ttest_ind(a, b, equal_var=False), difference(sample(a), sample(b), paired=False)
    assert ours.estimate / ours.error == pytest.approx(welch.statistic)
    assert ours.freedom == pytest.approx(min(first, second) - 1)
    assert ends(ours)[0] <= welch.confidence_interval().low


def test_environments_weigh_alike_however_many_runs_they_have():
    assert mean_of(sample([1.0] * 30, [0.0] * 3), paired=False).estimate == 0.5


def test_a_missing_seed_costs_only_its_own_run():
    a, b = sample([1.0, 2.0, 3.0, 10.0]), sample([1.0, 2.0, 4.0])
    assert difference(a, b, paired=True).estimate == pytest.approx(4 - 7 / 3)


@given(st.floats(0.001, 1e6), st.integers(3, 12), st.integers(3, 12))
def test_rounding_never_separates_equal_constants(value, first, second):
    lead = difference(sample([value] * first), sample([value] * second), paired=False)
    assert beats(lead.interval(), margin=0.1) == "refuted"


@pytest.mark.parametrize(
    ("low", "high", "outcome"),
    [
        (0.01, 0.05, "supported"),
        (0.2, 0.5, "supported"),
        (-0.02, 0.05, "refuted"),
        (-0.5, -0.2, "refuted"),
        (0.0, 0.1, "inconclusive"),
        (None, None, "inconclusive"),
    ],
)
def test_the_rule_for_beats(low, high, outcome):
    assert beats(Interval(0.0, low, high), margin=0.1) == outcome


def test_two_seeds_get_no_interval_however_far_apart():
    verdict = judge_lead(difference(sample([9.0, 9.1]), sample([0.0, 0.1]), False), "The lead", 0.1)
    assert (verdict.verdict, verdict.low, verdict.estimate) == ("inconclusive", None, pytest.approx(9))


def test_the_advised_seeds_settle_the_question_about_four_times_in_five():
    gaps = 0.5 + stats.zscore(np.arange(6.0), ddof=1)
    needed = judge_lead(mean_of(sample(gaps), True), "The lead", margin=0.1).seeds_needed
    power = stats.nct.sf(stats.t.ppf(1 - ALPHA / 2, needed - 1), needed - 1, 0.5 * np.sqrt(needed))
    assert 0.78 < power < 0.84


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


def grid(levels, noise, seeds=10):
    generator = np.random.default_rng(0)
    return {10.0**i: sample(generator.normal(level, noise, seeds)) for i, level in enumerate(levels)}


def test_flatness_of_two_settings_is_two_one_sided_tests():
    samples = grid([0.5, 0.52], 0.02, seeds=40)
    a, b = (list(scores["env0"].values()) for scores in samples.values())
    expected = stats.ttest_rel(b, a).confidence_interval(1 - ALPHA)
    verdict = judge_flatness(samples, True, 0.1)
    assert (verdict.verdict, verdict.low, verdict.high) == ("supported", *map(pytest.approx, expected))


def test_flatness_gives_the_width_that_stays_within_the_margin():
    verdict = judge_flatness(grid([0.2, 0.9, 0.92, 0.9, 0.1], 0.01), True, 0.1)
    assert (verdict.verdict, verdict.details["decades_shown"]) == ("refuted", 2)


def test_a_flat_stretch_of_failures_adds_no_width():
    assert judge_flatness(grid([0.1, 0.1, 0.1, 0.9], 0.01), True, 0.1).details["decades_seen"] == 0


def test_no_significant_difference_is_not_insensitivity():
    verdict = judge_flatness(grid([0.5] * 5, 0.3), True, 0.1)
    assert (verdict.verdict, verdict.details["decades_shown"]) == ("inconclusive", 0)


def test_seeds_that_fail_together_do_not_show_insensitivity():
    scores = sample([1.0, 0.0, 1.0, 1.0, 0.0, 1.0])
    assert judge_flatness({1: scores, 10: scores}, True, 0.1).verdict == "inconclusive"


def test_insensitive_from_few_runs_says_what_it_could_have_missed():
    assert "up to 26% of runs" in judge_flatness(grid([1, 1], 0.001), True, 0.1).notes[0]
    assert judge_flatness(grid([1, 1], 0.001, seeds=4), True, 0.1).verdict == "inconclusive"
