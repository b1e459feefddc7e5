"""The first screen's answers, and the effects of a grid's keys, on runs whose truth the test chooses."""

import math
from itertools import product

import numpy as np
import pytest
from fake_tracker import FakeTracker

from trpo_lab.report.findings import answers_of
from trpo_lab.results.design import Design
from trpo_lab.results.runs import Metric, Results, Run
from trpo_lab.results.tracked import sweep_results, with_metric
from trpo_lab.stats.bets import ON_WINS
from trpo_lab.verdicts.effects import judge_effects
from trpo_lab.verdicts.ranking import Ranking


def answers(tracker):
    results = sweep_results(tracker, tracker.record)
    ranking = Ranking(results, list(results.arms))
    found = answers_of(ranking)
    return {answer.name: answer for answer in found}, ranking.still_open(found)


def racing(seeds, **speeds):
    tracker = FakeTracker()
    for variant, speed in speeds.items():
        passes = {"total/passes_per_update": [speed], "time/train_seconds": [2.0]}
        tracker.add({"variant": variant}, [100] * seeds, noise=0, speed=speed, metrics=passes)
    return tracker


def test_a_tie_at_the_end_and_a_faster_learner_are_both_told():
    found, still_open = answers(racing(10, clip=3, trpo=10, penalty=5))
    assert (found["final"].seen, found["final"].shown) == ("All are level: every run scores 100.00.", "")
    assert "trpo is ahead of penalty on 10 seeds of 10 and of clip on 10 seeds of 10." in found["mean"].seen
    assert found["mean"].shown == "trpo beats penalty and clip more often than it loses."
    assert found["cost"].seen.startswith("clip takes 3.0 passes and 2.0 s; penalty takes 5.0")
    assert "who ends best" in still_open.sentence and "fastest" not in still_open.sentence

    # Three pairs on two scores.
    wealth = sum(share * (1 + f) ** 10 for f, share in zip(ON_WINS.fractions, ON_WINS.shares, strict=True))
    assert found["mean"].tests["variant=clip"].evidence == pytest.approx(wealth / 6)
    for seeds, is_settled in ((still_open.seeds - 1, False), (still_open.seeds, True)):
        more, _ = answers(racing(seeds, clip=3, trpo=10, penalty=5))
        assert ("between 40% and 60%" in more["final"].shown) == is_settled


def test_the_same_wins_among_more_arms_are_only_seen():
    found, still_open = answers(racing(10, clip=3, trpo=10, penalty=5, pg=2))
    assert "10 seeds of 10" in found["mean"].seen and not found["mean"].shown
    assert "who learns fastest (trpo against penalty, clip and pg)" in still_open.sentence


def test_a_leader_on_average_that_loses_most_seeds_is_said_to():
    tracker = FakeTracker()
    tracker.add({"variant": "pg"}, [100] * 8 + [49] * 72, noise=0)
    tracker.add({"variant": "trpo"}, [50] * 80, noise=0)
    final = answers(tracker)[0]["final"]
    assert "pg is ahead of trpo on 8 seeds of 80" in final.seen
    assert final.shown == "Despite its average, pg loses to trpo more often than it wins."


def test_an_arm_that_never_learns_is_not_the_steadiest():
    tracker = FakeTracker()
    for variant, level, noise in (("pg", 5, 0), ("trpo", 90, 1), ("clip", 90, 8)):
        tracker.add({"variant": variant}, [level] * 4, noise=noise)
    steadiest = answers(tracker)[0]["steadiness"]
    assert (steadiest.leader, steadiest.shown) == ("variant=trpo", "")
    assert steadiest.seen.endswith("too short a curve: pg.")


def test_arms_with_other_budgets_are_not_ranked():
    tracker = FakeTracker()
    tracker.add({"steps": 10_000}, [50] * 12)
    tracker.add({"steps": 20_000}, [90] * 12)
    final = answers(tracker)[0]["final"]
    assert final.seen.startswith("These arms cannot be ranked.") and not final.tests


def test_missing_runs_count_against_what_is_shown():
    tracker = FakeTracker()
    tracker.add({"variant": "trpo"}, [90] * 10 + [None] * 5)
    tracker.add({"variant": "clip"}, [10] * 15)
    final = answers(tracker)[0]["final"]
    assert final.seen.endswith("on 10 seeds of 10. Among its runs are 5 missing.") and not final.shown


def grid(score, seeds=40, rows=(1, 2, 3), columns=(10, 20)):
    """`score(a, b, seed)` is from 0 to 1, or None for a missing run."""
    runs = []
    for a, b, seed in product(rows, columns, range(seeds)):
        value = score(a, b, seed)
        status = "missing" if value is None else "finished"
        run = Run(f"a={a} b={b}", "E", seed, status, final=value, floor=0.0, reference=1.0)
        run.identity, run.factors = f"{a}/{b}/{seed}", {"a": a, "b": b}
        runs.append(run)
    results = Results(runs)
    return Design.of(results, results.arms)


def test_main_effects_and_an_interaction_have_their_closed_forms():
    first, second, both = judge_effects(
        grid(lambda a, b, seed: 0.2 * a + 0.4 * (a == 3) * (b == 20)), "final"
    )
    assert (first.claim, first.verdict) == ("a=3 beats a=1, averaged over b", "supported")
    assert (first.estimate, second.estimate, both.estimate) == pytest.approx((0.6, 0.4 / 3, 0.4))
    assert (both.claim, both.verdict) == ("a=3 leads a=1 by more at b=20 than at b=10", "supported")


def test_additive_keys_do_not_interact():
    *_, both = judge_effects(grid(lambda a, b, seed: 0.2 * a + 0.01 * b, seeds=150), "final")
    assert (both.outcome, both.estimate) == ("equivalent", pytest.approx(0))


def test_runs_that_are_missing_make_no_effect():
    def lucky(a, b, seed):
        return None if (a, b) == (1, 10) and seed % 2 == 0 else seed % 2

    assert "supported" not in {verdict.verdict for verdict in judge_effects(grid(lucky, seeds=200), "final")}


def test_a_value_with_an_empty_cell_is_left_out_and_named():
    first, *others = judge_effects(grid(lambda a, b, seed: None if (a, b) == (1, 10) else a / 4), "final")
    assert (first.estimate, first.notes[-1]) == (
        0.25,
        "Left out, as some combination has no score there: a=1.",
    )
    assert [verdict.verdict for verdict in others] == ["untestable"] * 2


def test_arms_that_are_not_every_combination_are_no_grid():
    results = grid(lambda a, b, seed: 0.5, seeds=1).results
    assert Design.of(results, list(results.arms)[1:]) is None
    assert grid(lambda a, b, seed: 0.5, seeds=1, columns=(10,)) is None


@pytest.mark.more
def test_luck_alone_seldom_shows_a_leader_or_an_effect():
    """Every arm is a coin's toss between the floor and the reference, the worst case for a bet."""
    generator, trials, false = np.random.default_rng(0), 200, np.zeros(2)
    for _ in range(trials):
        design = grid(lambda a, b, seed: float(generator.integers(2)), seeds=20, columns=(10, 20, 30))
        tests = Ranking(design.results, list(design.cells)).answer("final").tests.values()
        effects = [verdict for verdict in judge_effects(design, "final") if verdict.holds_together]
        false += [any(verdict.verdict == "supported" for verdict in each) for each in (tests, effects)]
    assert (false <= math.floor(0.05 * trials)).all()


def test_a_single_evaluation_says_nothing_of_speed():
    tracker = racing(3, clip=3, trpo=10)
    results = with_metric(tracker, sweep_results(tracker, tracker.record), Metric("eval/return"))
    assert [answer.name for answer in answers_of(Ranking(results, list(results.arms)))] == ["final", "cost"]
