"""Two arms, from their runs to a verdict."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from fake_tracker import FakeTracker

from trpo_lab.cli.commands import app
from trpo_lab.results import api
from trpo_lab.results.curves import Curve
from trpo_lab.results.runs import Results, Run
from trpo_lab.verdicts.comparison import compare
from trpo_lab.verdicts.pairwise import judge_all_pairs, judge_scores

WALKER = Path(__file__).parents[3] / "shared/data/walker"


def ours(arm, scores, **fields):
    """NaN is a run that crashed."""
    fields = {"env": "Toy-v0", "floor": 0.0, "reference": 1.0, "budget": 1000, "settings": {"lr": 1}} | fields
    return [
        Run(arm, seed=seed, identity=f"{arm}{seed}", **fields, status="missing")
        if np.isnan(score)
        else Run(arm, seed=seed, identity=f"{arm}{seed}", **fields, final=score)
        for seed, score in enumerate(scores)
    ]


def theirs(arm, scores, **fields):
    return [Run(arm, "Toy-v0", seed, final=score, **fields) for seed, score in enumerate(scores)]


def judge(*arms, **options):
    return judge_scores(Results([run for arm in arms for run in arm]), "a", "b", "final", **options)


@pytest.mark.parametrize(
    ("lead", "verdict", "outcome"),
    [
        (0.3, "supported", "ahead"),
        (0.05, "supported", "ahead by less than the margin"),
        (0, "refuted", "equivalent"),
        (-0.3, "refuted", "behind"),
    ],
)
def test_outcomes(lead, verdict, outcome):
    found = judge(ours("a", [0.5 + lead] * 150), ours("b", [0.5] * 150))
    assert (found.verdict, found.outcome, found.estimate) == (verdict, outcome, pytest.approx(lead))
    assert found.low < lead < found.high


def test_a_sample_with_no_variance_proves_no_more_than_its_size_allows():
    found = judge(ours("a", [0.51] * 10), ours("b", [0.5] * 10))
    assert (found.verdict, found.outcome, found.other.outcome) == ("inconclusive", "open", "ahead")
    assert found.high - found.low > 0.5


def test_the_two_questions_can_have_opposite_answers():
    found = judge(ours("a", [0.85, 0.85, 0.85, 0.0] * 50), ours("b", [0.8] * 200))
    assert (found.by, found.outcome, found.other.by, found.other.outcome) == (
        "mean",
        "behind",
        "rank",
        "ahead",
    )
    assert found.other.estimate == 0.25


def test_leaving_crashes_out_would_have_won():
    found = judge(ours("a", [0.9, np.nan] * 50), ours("b", [0.6] * 100))
    assert (found.verdict, found.other.verdict) == ("inconclusive", "inconclusive")
    assert judge(ours("a", [0.9] * 50), ours("b", [0.6] * 50)).verdict == "supported"


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"budget": 2000}, "b had 1,000 steps and a had 2,000"),
        ({"budget": 1001}, "b had 1,000 steps and a had 1,001"),
        ({"settings": {"env.kwargs.reward_scale": 10}}, "differ in env.kwargs.reward_scale"),
        ({"reference": 10.0}, "different floors and references"),
    ],
)
@pytest.mark.parametrize("by", ["mean", "rank"])
def test_unlike_arms_get_no_verdict(change, reason, by):
    found = judge(ours("a", [0.9] * 30, **change), ours("b", [0.1] * 30), by=by)
    assert (found.verdict, found.estimate, reason in found.sentence) == ("untestable", None, True)


@pytest.mark.parametrize(("last", "verdict"), [(980, "supported"), (500, "untestable")])
def test_imported_curves_must_be_about_as_long(last, verdict):
    long, short = (Curve.of([1, steps], [0, 1]) for steps in (1000, last))
    assert judge(theirs("a", range(5, 10), curve=long), theirs("b", range(5), curve=short)).verdict == verdict


@pytest.mark.parametrize("scale", [{}, {"floor": None, "reference": None}])
def test_an_unrelated_arm_moves_nothing(scale):
    a, b = (ours(arm, np.random.default_rng(seed).random(20), **scale) for seed, arm in enumerate("ab"))
    other = [*ours("c", [1e6] * 20, **scale), *ours("c", [3.0], env="Other-v0", floor=None)]
    assert judge(a, b) == judge(other, a, b)


def test_a_mean_needs_a_declared_scale():
    found = judge(theirs("a", range(5, 10)), theirs("b", range(5)))
    assert (found.by, found.verdict, found.evidence) == ("rank", "supported", pytest.approx(64))
    assert found.low > 0
    assert (found.other.verdict, "env.floor" in found.other.sentence) == ("untestable", True)


def test_the_order_of_imported_rows_plays_no_part():
    generator, scale = np.random.default_rng(0), {"floor": 0.0, "reference": 1.0}
    a, b = generator.random(30) ** 0.5, generator.random(45)
    first = judge(theirs("a", a, **scale), theirs("b", b, **scale))
    assert first == judge(theirs("a", np.sort(a), **scale), theirs("b", np.sort(b)[::-1], **scale))
    assert first.estimate == pytest.approx(a.mean() - b.mean())


def test_pairing_is_decided_for_each_pair_of_arms():
    levels = np.linspace(0.1, 0.8, 10)
    imported = [replace(run, identity=None) for run in ours("c", levels)]
    results = Results([*ours("a", levels + 0.01), *ours("b", levels), *imported])
    verdicts = [judge_scores(results, "a", rival, "final", by="rank").verdict for rival in "bc"]
    assert verdicts == ["supported", "inconclusive"]


def test_a_tie_at_the_ceiling_says_so_and_a_win_from_it_does_not():
    assert "rests on a ceiling" in judge(ours("a", [3.0] * 60), ours("b", [2.0] * 60)).sentence
    assert "rests on" not in judge(ours("a", [1.0] * 60), ours("b", [0.5] * 60)).sentence


def test_all_together_takes_more_evidence_than_one_alone():
    runs = [*theirs("a", range(20, 28)), *theirs("b", range(10, 18)), *theirs("c", range(5))]
    verdicts, _ = judge_all_pairs(Results(runs), "final")
    assert {verdict.verdict for verdict in verdicts} == {"supported"}
    # Three pairs need 120, and five runs give 64 at most.
    assert [verdict.name for verdict in verdicts if verdict.holds_together] == ["a beats b"]


def test_pairs_that_are_not_shown_count_in_the_correction():
    """The best of ten arms was chosen from all 45 pairs."""
    runs = [run for arm in range(10) for run in theirs(str(arm), range(10 * arm, 10 * arm + 8))]
    verdicts, _ = judge_all_pairs(Results(runs), "final")
    assert len(verdicts) == 9
    assert all(9 * 40 <= verdict.evidence < 45 * 40 for verdict in verdicts)
    assert {verdict.holds_together for verdict in verdicts} == {False}


@pytest.mark.skipif(not WALKER.exists(), reason="needs the published results")
def test_sac_over_ppo_over_trpo_on_the_walker(tmp_path):
    app(["report", "--from", str(WALKER), "--out", str(tmp_path)], standalone_mode=False)
    report = json.loads((tmp_path / "report.json").read_text())
    claims = {claim["name"]: claim for claim in report["claims"]}
    assert [claims[name]["outcome"] for name in ("SAC beats PPO", "PPO beats TRPO")] == ["ahead", "ahead"]
    means = {arm["name"]: arm["mean"]["estimate"] for arm in report["arms"]}
    published = {"SAC": 4543.40, "PPO": 2901.53, "TRPO": 1215.42, "DDPG": 884.119}
    assert {name: means[name] for name in published} == pytest.approx(published, abs=0.01)


def test_a_frame_gets_no_scale_or_verdict_that_its_runs_did_not_have(monkeypatch):
    tracker = FakeTracker()
    monkeypatch.setattr(api, "open_experiment", lambda name, uri: (tracker, "demo"))
    for lr, changes in enumerate([{}, {}, {"env.kwargs.bonus": 2}, {"steps": 20_000}], 1):
        for run in tracker.plan({"env": "CartPole-v1", "env.kwargs.bonus": 1, "lr": lr} | changes, range(12)):
            tracker.log(replace(run, floor=None, reference=None), 100 / lr)
    frame = api.load("demo")
    first, second, other_reward, other_budget = frame.sort_values("lr")["arm"].unique()
    verdict = compare(frame, first, second)
    assert (verdict.by, verdict.verdict, verdict.other.verdict) == ("rank", "supported", "untestable")
    assert "differ in env.kwargs.bonus" in compare(frame, first, other_reward).sentence
    assert "10,000 steps" in compare(frame, first, other_budget).sentence
