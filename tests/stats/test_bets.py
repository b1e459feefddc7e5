"""The tests behind verdicts, against sums written out, whole enumerations and SciPy."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from trpo_lab.stats import matches, ranks
from trpo_lab.stats.bets import ON_SCORES, ON_WINS, Leads
from trpo_lab.stats.grids import Gap, GapLead, pair_means
from trpo_lab.stats.matches import BY_MEAN, BY_RANK, Match, estimate_of, leads_of
from trpo_lab.stats.medians import Median
from trpo_lab.verdicts.verdict import judge_lead

RANDOM = st.integers(0, 2**32).map(np.random.default_rng)


def wealth(leads, null):
    return sum(
        share * math.prod(1 + fraction * (lead - null) / (1 + null) for lead in leads)
        for fraction, share in zip(ON_SCORES.fractions, ON_SCORES.shares, strict=True)
    )


def match(ours, theirs, paired):
    return Match.of(dict(enumerate(ours)), dict(enumerate(theirs)), paired)


@pytest.mark.parametrize("stakes", [ON_SCORES, ON_WINS])
def test_the_bettor_begins_with_one_and_never_borrows(stakes):
    assert (sum(stakes.shares), max(stakes.fractions) < 1) == (pytest.approx(1), True)


@given(RANDOM, st.floats(-0.9, 0.9))
def test_evidence_is_the_wealth_written_out(generator, null):
    leads = generator.uniform(-1, 1, 12)
    bet = Leads(leads, leads, np.ones(12))
    assert np.exp(bet.above(null)) == pytest.approx(wealth(leads, null))
    assert np.exp(bet.below(null)) == pytest.approx(wealth(-leads, -null))


@given(RANDOM)
def test_grid_evidence_is_the_rule_written_out(generator):
    ours, theirs = generator.random((3, 8)), generator.random((4, 8))
    our_losses, their_losses = ([x - y for x, y in itertools.permutations(arm, 2)] for arm in (ours, theirs))
    gap, lead = Gap.of(ours, np.ones((3, 8), bool)), GapLead.of(ours, theirs, np.ones(8))
    assert np.exp(gap.below(0.1)) == pytest.approx(min(wealth(-d, -0.1) for d in our_losses))
    assert np.exp(gap.above(0.1)) == pytest.approx(np.mean([wealth(d, 0.1) for d in our_losses]))
    support = min(np.mean([wealth((j - i) / 2, 0) for j in their_losses]) for i in our_losses)
    refutation = min(np.mean([wealth((i - j) / 2, -0.05) for i in our_losses]) for j in their_losses)
    assert np.exp([lead.above(0), lead.below(0.1)]) == pytest.approx([support, refutation])


@given(RANDOM, st.booleans(), st.booleans())
def test_expected_wealth_at_the_true_mean_is_at_most_one(generator, paired, independent):
    """Over every outcome of runs that score 0 or 1, on two tasks with unequal arms."""
    chances = generator.random((2, 2))  # [task, arm]
    if not independent:
        chances[1] = chances[0]
    truth, expected = np.mean(chances[:, 0] - chances[:, 1]), 0.0
    chance_of_run = np.array([*np.repeat(chances[0], [2, 1]), *np.repeat(chances[1], [2, 2])])
    for runs in itertools.product([0.0, 1.0], repeat=7 if independent else 3):
        second = match(runs[3:5], runs[5:], paired) if independent else match(runs[:2], runs[2:], paired)
        bet = leads_of([match(runs[:2], runs[2:3], paired), second], BY_MEAN, 1, independent)
        own = chance_of_run[: len(runs)]
        expected += np.prod(np.where(runs, own, 1 - own)) * np.exp(bet.above(truth))
    assert expected <= 1 + 1e-9


@given(RANDOM, st.booleans(), st.sampled_from([BY_MEAN, BY_RANK]))
def test_a_missing_run_never_helps_either_side(generator, paired, contest):
    scores = generator.random((2, 12))
    holed = np.where(generator.random((2, 12)) < 0.2, np.nan, scores)
    whole, partial = (leads_of([match(*each, paired)], contest, 1, True) for each in (scores, holed))
    assert partial.above(0) <= whole.above(0) + 1e-12
    assert partial.below(0.1) <= whole.below(0.1) + 1e-12


def test_a_gap_is_never_estimated_beyond_what_its_missing_runs_allow():
    scores = np.array([[1.0, np.nan], [0.0, 0.6]])
    assert pair_means(scores, np.ones((2, 2), bool)) == pytest.approx(np.array([[0, 0.7], [-0.7, 0]]))


def test_merging_a_large_arm_only_weakens_the_evidence(monkeypatch):
    runs = [match(*np.random.default_rng(0).random((2, 60)), paired=False)]
    exact = leads_of(runs, BY_MEAN, 1, True)
    monkeypatch.setattr(matches, "MOST_GROUPS", 7)
    merged = leads_of(runs, BY_MEAN, 1, True)
    assert (merged.above(-0.2) < exact.above(-0.2), merged.below(0.2) < exact.below(0.2)) == (True, True)
    assert estimate_of(runs, BY_MEAN, merged) == pytest.approx(runs[0].ours.mean() - runs[0].theirs.mean())


@given(RANDOM, st.integers(1, 12), st.integers(1, 12))
def test_the_rank_test_is_mann_and_whitneys(generator, first, second):
    a, b = generator.normal(0.5, 1, first), generator.normal(0, 1, second)
    expected = stats.mannwhitneyu(a, b, alternative="greater", method="exact").pvalue
    assert ranks.exact_chance([(a, b)]) == pytest.approx(expected)


@given(RANDOM)
def test_the_rank_test_with_ties_counts_every_permutation(generator):
    scores = generator.integers(0, 3, 9).astype(float)
    midranks = stats.rankdata(scores)
    sums = np.array([sum(picked) for picked in itertools.combinations(midranks, 5)])
    assert ranks.exact_chance([(scores[:5], scores[5:])]) == pytest.approx(np.mean(sums >= sum(midranks[:5])))


@given(RANDOM)
def test_the_studentised_test_is_brunner_and_munzels(generator):
    a, b = generator.normal(0.3, 3, 12).round(), generator.normal(0, 1, 17).round()
    expected = stats.brunnermunzel(a, b, alternative="greater").pvalue
    assert ranks.studentised_chance([(a, b)]) == pytest.approx(expected)


@pytest.mark.parametrize("runs", range(1, 26))
def test_an_arm_with_two_humps_seldom_beats_one_that_lies_between_them(runs):
    """Each run wins by a coin's toss, so the false rate is a binomial sum."""
    winning = [
        wins
        for wins in range(runs + 1)
        if ranks.chance_of_lead([(1.0 * (np.arange(runs) < wins), np.full(runs, 0.5))]) <= 1 / 40
    ]
    assert stats.binom.pmf(winning, runs, 0.5).sum() <= 0.05
    assert (runs in winning) == (runs >= 5)


def test_drawn_permutations_agree_with_independent_answers():
    generator = np.random.default_rng(0)
    a, b = generator.normal(0.25, 1, 80), generator.normal(0, 1, 90)
    expected = stats.mannwhitneyu(a, b, alternative="greater", method="exact").pvalue
    assert ranks.exact_chance([(a, b)]) == pytest.approx(expected, rel=0.15)
    apart = np.array([3.0, 4]), np.array([1.0, 2])
    assert ranks.exact_chance([apart, apart]) == pytest.approx(1 / 36, rel=0.1)


@given(RANDOM, st.integers(3, 150), st.floats(-0.3, 0.3), st.booleans(), st.booleans())
def test_a_verdict_and_its_outcome_never_contradict_the_interval(generator, seeds, lead, paired, by_rank):
    runs = [match(*np.clip(generator.normal([[0.5 + lead / 3], [0.5]], 0.05, (2, seeds)), 0, 1), paired)]
    contest = BY_RANK if by_rank else BY_MEAN
    leads = leads_of(runs, contest, 0.5 if by_rank else 1, True)
    bet = ranks.RankTest.of(runs, leads) if by_rank and not paired else leads
    found = judge_lead(bet, estimate_of(runs, contest, leads), seeds, "It", 0.1, 40)
    assert found.low <= found.estimate <= found.high
    assert found.verdict == (
        "supported" if found.low > 0 else "refuted" if found.high < 0.1 else "inconclusive"
    )
    assert {
        "ahead": found.low > 0,
        "ahead by less than the margin": 0 < found.low < found.high < 0.1,
        "equivalent": -0.1 < found.low <= 0 <= found.high < 0.1,
        "behind": found.high < 0,
        "open": found.low <= 0 <= found.high,
    }[found.outcome]
    if paired and -bet.reach < found.low:
        assert np.exp(bet.above(found.low)) == pytest.approx(40, rel=0.01)


@given(RANDOM, st.integers(8, 40))
def test_a_medians_interval_is_two_order_statistics_that_the_binomial_allows(generator, seeds):
    values = generator.standard_cauchy(seeds)
    median = Median([dict(enumerate(values))], independent=True)
    low, high = median.interval(math.log(40))
    outside = int(np.sum(values < low))
    assert outside == np.sum(values > high)
    assert stats.binom.cdf(outside, seeds, 0.5) <= 0.025
    assert median.above(low - 1e-9) >= math.log(40) > median.above(low)
