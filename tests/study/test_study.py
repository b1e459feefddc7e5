"""Studies from declaration to verdict, on runs whose true behaviour the test chooses."""

import json
import math
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import yaml
from fake_tracker import STEPS, FakeTracker

from trpo_lab.cli.reporting import report_sweep
from trpo_lab.errors import UserError
from trpo_lab.results.tracked import history_from, sweep_results
from trpo_lab.study.declaration import PROBED_MULTIPLES, StudyRecord
from trpo_lab.study.evidence import Evidence
from trpo_lab.study.judging import judge_claim, judge_claims
from trpo_lab.study.running import run_study

SHIPPED = sorted((Path(__file__).parents[2] / "conf/study").glob("*.yaml"))
UNTIL_DECIDED = {"until": "decided", "max": 200}


class FakeSession(FakeTracker):
    """`behave(settings, seed)` gives the arguments of `FakeTracker.log`."""

    dry_run = False

    def __init__(self, behave):
        super().__init__()
        self.behave, self.phases, self.previewed, self.said = behave, [], [], []

    def plan(self, overrides, seeds, labels=None):
        if overrides.get("lr", 0) > 1000:
            raise UserError("lr is too large.")
        natural = overrides.get("solver") == "natural"
        defaults = {"delta": 0.01, "critic.lr": 0.01} | ({} if natural else {"lr": 0.01})
        return super().plan(defaults | overrides, seeds, labels, unread=["lr"] if natural else [])

    def train(self, runs):
        self.phases.append(runs)
        self.record.runs += runs
        for run in runs:
            self.log(run, **self.behave(run.settings, run.seed))

    def outcome(self, run):
        tracked, series = self.tracked[run.identity], self.histories[run.identity]
        folder = SimpleNamespace(
            curve=lambda metric: self.history(run.identity, metric),
            records=lambda: [
                {"step": step, "metrics": {name: xs[i] for name, xs in series.items() if i < len(xs)}}
                for i, step in enumerate(STEPS)
            ],
        )
        return SimpleNamespace(status=tracked.status, final=tracked.metrics.get("eval/return"), folder=folder)

    def preview(self, runs):
        self.previewed.append(len(runs))

    def say(self, text):
        self.said.append(text)


def run(behave, arms, claims=None, asked=None, **study):
    session = FakeSession(behave)
    declared = {
        "name": "demo",
        "environments": ["A"],
        "seeds": UNTIL_DECIDED if claims else 6,
        "arms": arms,
        "claims": claims or {},
        **study,
    }
    run_study(session, declared, asked or {})
    return session


def evidence_of(session):
    record = StudyRecord.model_validate(json.loads(json.dumps(session.record.study)))
    return Evidence(record, sweep_results(session, session.record), history_from(session))


def judge(behave, arms, claim, **options):
    evidence = evidence_of(run(behave, arms, {"claim": claim}, **options))
    return judge_claim(evidence, "claim", evidence.study.claims["claim"])


def arm(variant="trpo", **fields):
    return {"settings": {"variant": variant}, **fields}


def peaked(best, loss_a_decade=15):
    return lambda settings, seed: {
        "noise": 0.1,
        "level": 90 - loss_a_decade * abs(math.log10(settings["lr"] / best)),
    }


def by_variant(**options):
    return lambda settings, seed: {"level": 90, **options[settings["variant"]]}


FLAT = by_variant(trpo={}, pg={})
GRID = {"a": arm(tune="lr", vary="lr")}
VARIED = {"a": arm(vary="lr")}
SMALL_GRID = {"a": arm(vary="lr", values=[0.001, 0.01, 0.1])}
INSENSITIVE = {"kind": "insensitive", "arm": "a"}
LESS = {"kind": "less_sensitive", "a": "a", "b": "b"}
PAIR = {"a": arm(), "b": arm("pg")}


def beats(metric, **fields):
    return {"kind": "beats", "a": "a", "b": "b", "metric": metric, **fields}


def test_the_grid_is_centred_on_what_other_seeds_found_best():
    tuning, fresh = run(peaked(0.1), GRID, asked={"seed": [1_000_000, 5]}).phases
    assert {run.seed for run in tuning} == set(range(1_000_001, 1_000_011))
    assert {run.seed for run in fresh} == {1_000_000, 5}
    assert sorted({run.settings["lr"] for run in fresh}) == pytest.approx(np.logspace(-3, 1, 9), rel=0.001)


@pytest.mark.parametrize(("status", "count"), [("diverged", "diverged"), ("failed", "missing")])
def test_a_lost_tuning_run_counts_against_its_setting(status, count):
    def behave(settings, seed):
        risky = settings["lr"] == 0.1 and seed == 1_000_000
        return peaked(0.1)(settings, seed) | {"status": status if risky else "finished"}

    (choice,) = run(behave, GRID).record.study["choices"]
    assert choice["best"] in (0.0316, 0.316)
    assert choice[count] == 1


def test_of_equal_settings_tuning_takes_the_one_nearest_the_middle():
    arms = {"a": arm(tune="lr", grid=[0.0001, 0.001, 0.01, 0.1, 1.0])}
    session = run(lambda settings, seed: {"level": 50 if settings["lr"] < 0.001 else 90, "noise": 0}, arms)
    assert {run.settings["lr"] for run in session.phases[-1]} == {0.01}


def test_tuning_says_how_sure_its_choice_is():
    def noisy(settings, seed):
        return {"level": 50 + np.random.default_rng([seed, int(settings["lr"] * 1e6)]).normal(0, 10)}

    assert run(peaked(0.1), GRID).record.study["choices"][0]["certainty"] == 1
    verdict = judge(noisy, {"a": arm(tune="lr"), "b": arm("pg")}, beats("final"), seeds=3)
    assert re.search(r"Resampled, it chooses them [1-8]\d% of the time for a on A", repr(verdict))


def test_a_best_setting_at_the_edge_is_flagged():
    assert "edge of the grid for a on A" in judge(peaked(50), GRID, INSENSITIVE, seeds=3).notes[-1]


def test_insensitive():
    flat = judge(FLAT, SMALL_GRID, INSENSITIVE)
    assert (flat.verdict, flat.outcome, flat.details["decades_shown"]) == ("supported", "equivalent", 2)
    assert flat.high < 0.1
    verdict = judge(peaked(0.01), VARIED, INSENSITIVE)
    assert (verdict.verdict, verdict.estimate) == ("refuted", pytest.approx(0.3, abs=0.02))
    assert 0.1 < verdict.low < 0.3 < verdict.high
    assert judge(peaked(0.01, 5), VARIED, INSENSITIVE | {"decades": 0.5}).verdict == "supported"


def test_one_bad_cell_is_named_and_the_width_is_given_on_each_side():
    def behave(settings, seed):
        return {"level": {0.01: 91, 1: 20}.get(settings["lr"], 90), "noise": 0}

    verdict = judge(behave, VARIED, INSENSITIVE, seeds=100, sensitivity={"points": 5})
    assert "rests on one cell: without a lr×100 on A, the largest gap seen is 0.010" in verdict.sentence
    assert verdict.details == {
        **{"decades_shown": 3, "decades_below": 2, "decades_above": 1},
        **{"decades_seen": 3, "seen_below": 2, "seen_above": 1},
        **{"lost_below": None, "lost_above": 2},
    }
    assert verdict.notes[0] == (
        "On A, by the estimates, a stays within the margin of its best, at ×1, for 2 decades below (to the "
        "grid's end; 2 shown) and 1 decade above (1 shown; shown to be lost at 2)."
    )
    assert "one cell" not in judge(peaked(0.01), VARIED, INSENSITIVE).sentence


def test_rounds_can_go_on_after_a_refutation_until_the_widths_are_shown():
    def behave(settings, seed):
        return {"level": {0.0001: 10, 0.001: 89, 0.01: 90}.get(settings["lr"], 20), "noise": 0}

    early, late = (
        judge(behave, VARIED, INSENSITIVE | {"until": until}, sensitivity={"points": 5})
        for until in ("decided", "widths")
    )
    assert (early.verdict, early.details["seen_below"], early.details["decades_below"]) == ("refuted", 1, 0)
    assert (late.verdict, late.unsettled) == ("refuted", {})
    widths = [late.details[key] for key in ("lost_below", "decades_below", "decades_above", "lost_above")]
    assert widths == [2, 1, 0, 1]
    # A loss of 0.01 against a margin of 0.1 multiplies the wealth by 1.1 at best, and it takes 20 × 20.
    seeds = [counts["A"] for counts in late.seeds.values()]
    assert seeds[1] == seeds[2] == 80 > math.log(400) / math.log(1.1) > max(seeds[0], *seeds[3:])


def test_opposite_trends_on_two_tasks_do_not_cancel():
    def behave(settings, seed):
        return {"level": 60 + 25 * math.log10(settings["lr"] / 0.01) * (1 if settings["env"] == "A" else -1)}

    verdict = judge(behave, SMALL_GRID, INSENSITIVE, environments=["A", "B"])
    assert (verdict.verdict, verdict.estimate) == ("refuted", pytest.approx(0.5, abs=0.01))


def test_a_grid_at_the_ceiling_says_so():
    verdict = judge(lambda settings, seed: {"level": 100 + 1000 * settings["lr"]}, SMALL_GRID, INSENSITIVE)
    assert verdict.verdict == "supported"
    assert "This rests on a ceiling" in verdict.sentence
    assert any(note.startswith("Clipped to the floor or the reference") for note in verdict.notes)


@pytest.mark.parametrize("asked", [{}, {"lr": [0.1, 0.2, 0.3]}])
def test_the_learning_rate_of_the_natural_solver_is_untestable(asked):
    verdict = judge(FLAT, GRID, INSENSITIVE, asked={"solver": ["natural"], **asked})
    assert (verdict.verdict, verdict.estimate) == ("untestable", None)


def test_a_method_that_never_learns_is_neither_insensitive_nor_stable():
    behave = by_variant(trpo={"level": 0, "noise": 0.01}, pg={"noise": 10})
    assert judge(behave, GRID, INSENSITIVE).verdict == "untestable"
    assert judge(behave, PAIR, beats("swing")).verdict == "untestable"


def test_environments_that_were_not_learned_do_not_dilute_a_gap():
    def behave(settings, seed):
        return peaked(0.01, 20)(settings, seed) if settings["env"] == "A" else {"level": 0}

    verdict = judge(behave, VARIED, INSENSITIVE, environments=["A", "B", "C"])
    assert (verdict.verdict, verdict.environments["B"].verdict) == ("refuted", "untestable")
    assert verdict.sentence.startswith("On A only.")


def test_less_sensitive_is_the_difference_in_gaps():
    def behave(settings, seed):
        return peaked(0.01, 4 if settings["variant"] == "trpo" else 40)(settings, seed)

    arms = {"a": arm(vary="lr"), "b": arm("pg", vary="lr")}
    verdict = judge(behave, arms, LESS)
    assert (verdict.verdict, verdict.estimate) == ("supported", pytest.approx(0.72, abs=0.01))
    reverse = judge(behave, arms, {"kind": "less_sensitive", "a": "b", "b": "a"})
    assert reverse.verdict == "refuted"


def test_a_badly_chosen_centre_does_not_make_an_arm_less_sensitive():
    def behave(settings, seed):
        at_best = settings["lr"] == (0.1 if settings["variant"] == "trpo" else 0.01)
        return {"level": 90 if at_best else 40}

    arms = {"a": arm(vary="lr"), "b": arm("pg", vary="lr")}
    verdict = judge(behave, arms, LESS, seeds=30)
    assert (verdict.verdict, verdict.estimate) == ("inconclusive", pytest.approx(0, abs=0.01))


def test_stability_and_cost():
    behave = by_variant(
        trpo={"metrics": {"total/passes_per_update": [30]}},
        pg={"noise": 15, "metrics": {"total/passes_per_update": [3]}},
    )
    assert judge(behave, PAIR, beats("swing")).verdict == "supported"
    assert judge(behave, PAIR, beats("drawdown")).verdict == "supported"
    cost = judge(behave, PAIR, beats("passes"))
    assert (cost.verdict, cost.outcome, cost.by, cost.estimate) == ("refuted", "behind", "rank", -0.5)
    assert "averages 30.00 against 3.000" in cost.sentence


def test_a_region_that_hardly_ever_binds_is_pointed_out():
    behave = by_variant(trpo={"metrics": {"total/bound_share": [0.04]}}, pg={})
    assert (
        "seldom binds: it limited 4% of the updates of a on A."
        in judge(behave, PAIR, beats("final")).sentence
    )


def test_the_short_episodes_that_end_first_are_no_early_success():
    def behave(settings, seed):
        rising = np.linspace(0, 90, len(STEPS) - 2)
        opening = [95, 95] if settings["variant"] == "trpo" else [0, 0]
        return {"level": 90, "metrics": {"train/return": [*opening, *rising]}}

    for metric in ("steps", "drawdown"):
        assert judge(behave, PAIR, beats(metric), settings={"rollout": {"envs": 4}}).estimate == 0


def test_a_run_that_never_reaches_the_level_is_censored_not_dropped():
    def behave(settings, seed):
        if settings["variant"] == "pg":
            return {"level": 50, "speed": 2, "noise": 0}
        return {"level": 100 if seed < 3 else 10, "speed": 5, "noise": 0}

    verdict = judge(behave, PAIR, beats("steps"), seeds=6)
    assert verdict.estimate == 0
    assert "averages 0.560 against 0.520" in verdict.sentence
    assert "Censored at the budget: 3 of 6 runs of a." in verdict.notes


def test_a_run_that_reaches_the_level_in_the_last_window_is_not_censored():
    behave = by_variant(trpo={"metrics": {"train/return": [0] * 49 + [95]}}, pg={"noise": 0})
    assert "Censored" not in repr(judge(behave, PAIR, beats("steps")))


def test_a_claim_on_some_tasks_keeps_its_notes_on_censored_runs():
    behave = by_variant(trpo={"level": 50}, pg={"noise": 0})
    verdict = judge(behave, PAIR, beats("steps", where="some"), environments=["A", "B"], seeds=6)
    assert "Censored at the budget: 12 of 12 runs of a." in verdict.notes


def test_an_environment_on_which_the_setting_is_not_read_is_named(monkeypatch):
    plan = FakeSession.plan

    def unread_on_b(self, overrides, *arguments):
        return plan(self, overrides | ({"solver": "natural"} if overrides["env"] == "B" else {}), *arguments)

    monkeypatch.setattr(FakeSession, "plan", unread_on_b)
    verdict = judge(FLAT, GRID, INSENSITIVE, environments=["A", "B"], seeds=3)
    assert "Left out, as a does not read lr there: B." in verdict.notes


def test_on_some_tasks_is_corrected_for_the_number_of_tasks():
    def behave(settings, seed):
        return {
            "level": 80
            if (settings["variant"], settings["env"]) == ("trpo", "B")
            else 60 + 20 * (settings["variant"] == "pg" and settings["env"] == "A")
        }

    some, pooled = (
        judge(behave, PAIR, beats("final", where=where), environments=["A", "B"], seeds=40)
        for where in ("some", "pooled")
    )
    assert (some.verdict, pooled.verdict, some.estimate) == (
        "supported",
        "refuted",
        pytest.approx(0.2, abs=0.02),
    )
    assert some.low < pooled.environments["B"].low


def probed(settings, seed):
    """The true gain falls short of the predicted one in proportion to the distance."""
    predicted = np.full(len(STEPS), 1.0 + seed % 7)
    gains = {f"trust/{gain}/x{at:g}": predicted for gain in ("exact", "sampled") for at in PROBED_MULTIPLES}
    gains |= {f"trust/true/x{at:g}": predicted / (1 + at / 10) + 0.01 * (seed % 2) for at in PROBED_MULTIPLES}
    return {"level": 80, "metrics": gains}


@pytest.mark.parametrize(
    ("at", "expect", "outcome"),
    [(1, "inside", "supported"), (100, "outside", "supported"), (100, "inside", "refuted")],
)
def test_tracks(at, expect, outcome):
    claim = {"kind": "tracks", "arm": "a", "at": at, "expect": expect, "band": [0.75, 1.25]}
    verdict = judge(probed, {"a": {"settings": {"probe": "trust"}}}, claim)
    assert (verdict.verdict, verdict.estimate) == (outcome, pytest.approx(1 / (1 + at / 10), abs=0.005))
    assert verdict.low <= verdict.estimate <= verdict.high


def test_the_command_line_wins():
    (fresh,) = run(FLAT, GRID, asked={"lr": [0.5, 0.2], "env": ["B"], "gamma": [0.5]}).phases
    assert {(r.settings["lr"], r.settings["env"], r.settings["gamma"]) for r in fresh} == {
        (0.2, "B", 0.5),
        (0.5, "B", 0.5),
    }


def test_a_dry_run_counts_both_phases_and_trains_nothing():
    session = FakeSession(FLAT)
    session.dry_run = True
    run_study(session, {"name": "demo", "arms": GRID}, {})
    assert (session.previewed, session.phases) == ([9 * 10 + 9 * 20], [])
    run_study(
        session, {"name": "demo", "arms": GRID, "claims": {"c": INSENSITIVE}, "seeds": UNTIL_DECIDED}, {}
    )
    assert (session.previewed[1:], session.phases) == ([9 * 10 + 9 * 10, 9 * 10 + 9 * 200], [])


def seeds_trained(session):
    return Counter(run.labels["name"] for run in session.record.runs)


def test_rounds_drop_the_arms_that_no_open_claim_needs():
    behave = by_variant(trpo={}, pg={"level": 10}, clip={"level": 80}, ppo={})
    arms = PAIR | {"c": arm("clip"), "idle": arm("ppo")}
    session = run(behave, arms, {"easy": beats("final"), "hard": beats("final", b="c")})
    assert seeds_trained(session) == {"a": 40, "b": 10, "c": 40, "idle": 10}
    assert [len(batch) for batch in session.phases] == [40, 10, 10, 20, 20]
    easy, hard = judge_claims(evidence_of(session))
    assert (easy.seeds, hard.seeds["a"]) == ({"a": {"A": 10}, "b": {"A": 10}}, {"A": 40})
    assert (easy.holds_together, hard.verdict, hard.holds_together) == (True, "supported", False)
    shown = [float(re.search(r"evidence (\S+)", line)[1]) for line in session.said if "hard:" in line]
    assert shown == sorted(shown)
    assert shown[-2] < 20 <= shown[-1] == pytest.approx(hard.evidence, rel=0.01)


def test_rounds_drop_the_grid_points_and_tasks_that_are_settled():
    def behave(settings, seed):
        return {"level": 80 + 3 * math.log10(settings["lr"] / 0.01) * (settings["env"] == "A"), "noise": 0}

    session = run(behave, SMALL_GRID, {"flat": INSENSITIVE}, environments=["A", "B"])
    given = session.record.study["seeds_given"]["flat"]
    # A gap g multiplies the boldest 0.6 of the wealth by 1 + 1.1 × (0.1 − g) a seed: g is 0.06, 0.03 and 0.
    assert given["A"] == {"a lr=0.001": 80, "a lr=0.01": 60, "a lr=0.1": 80}
    assert set(given["B"].values()) == {40}
    assert len(session.record.runs) == 220 + 120
    assert judge_claims(evidence_of(session))[0].verdict == "supported"


def test_a_study_stops_at_its_limit_and_says_what_would_settle_it():
    session = run(FLAT, PAIR, {"c": beats("final")}, seeds={"until": "decided", "max": 17, "first": 50})
    assert [sorted({run.seed for run in batch})[-1] for batch in session.phases] == [59, 64, 66]
    (verdict,) = judge_claims(evidence_of(session))
    assert (verdict.verdict, verdict.seeds["a"]) == ("inconclusive", {"A": 17})
    settled = judge(FLAT, PAIR, beats("final"), seeds=verdict.seeds_needed + 1)
    assert (settled.verdict, settled.outcome) == ("refuted", "equivalent")


def test_a_round_that_was_cut_short_is_not_judged():
    class Interrupted(FakeSession):
        def train(self, runs):
            super().train(runs)
            if len(self.phases) == 2:
                raise KeyboardInterrupt

    session = Interrupted(FLAT)
    study = {"name": "demo", "environments": ["A"], "arms": PAIR, "claims": {"c": beats("final")}}
    with pytest.raises(KeyboardInterrupt):
        run_study(session, study | {"seeds": UNTIL_DECIDED}, {})
    assert judge_claims(evidence_of(session))[0].seeds["a"] == {"A": 10}


def test_a_task_on_which_every_run_crashed_is_not_left_out():
    def behave(settings, seed):
        crashes = (settings["variant"], settings["env"]) == ("trpo", "B")
        return {
            "level": 90 if settings["variant"] == "trpo" else 60,
            "status": "failed" if crashes else "finished",
        }

    verdict = judge(behave, PAIR, beats("final"), environments=["A", "B"], seeds=40)
    assert (verdict.verdict, verdict.environments["A"].verdict) == ("inconclusive", "supported")


def test_tasks_are_separate_observations_only_with_streams_of_their_own():
    session = run(by_variant(trpo={}, pg={"level": 70}), PAIR, {"c": beats("final")}, environments=["A", "B"])
    assert judge_claims(evidence_of(session))[0].verdict == "supported"
    del session.record.study["own_streams"]
    assert judge_claims(evidence_of(session))[0].verdict == "inconclusive"


def test_without_a_scale_a_claim_on_the_mean_is_untestable_and_that_is_said_first(monkeypatch):
    plan = FakeSession.plan
    monkeypatch.setattr(
        FakeSession, "plan", lambda *given: [replace(run, floor=None) for run in plan(*given)]
    )
    behave = by_variant(trpo={}, pg={"level": 50})
    session = run(behave, PAIR, {"mean": beats("final", by="mean"), "either": beats("final")})
    assert session.said[0].startswith("The claim mean is on the mean, so it will be untestable")
    mean, either = judge_claims(evidence_of(session))
    assert (mean.verdict, mean.other.outcome) == ("untestable", "ahead")
    assert (either.by, either.verdict, len(session.phases)) == ("rank", "supported", 1)


def test_less_sensitive_takes_every_task_and_names_a_cell_that_carries_it():
    def behave(settings, seed):
        fragile = "trpo" if settings["env"] == "B" else "pg"
        return {"level": 10 if (settings["variant"], settings["lr"]) == (fragile, 1) else 90}

    arms, small = {"a": arm(vary="lr"), "b": arm("pg", vary="lr")}, {"points": 3}
    alone = judge(behave, arms, LESS, sensitivity=small)
    assert (alone.verdict, "one cell: without b lr×100 on A" in alone.sentence) == ("supported", True)
    both = judge(behave, arms, LESS, sensitivity=small, environments=["A", "B"])
    assert (both.verdict, both.estimate) == ("refuted", pytest.approx(-0.8, abs=0.01))


def test_a_claim_on_any_logged_metric():
    behave = by_variant(
        trpo={"metrics": {"policy/entropy": [0.9] * 45 + [0.1] * 5}},
        pg={"metrics": {"policy/entropy": [0.5] * 50}},
    )
    last = judge(behave, PAIR, beats("policy/entropy", better="lower"))
    assert (last.verdict, last.by, last.other.verdict) == ("supported", "rank", "untestable")
    mean = judge(behave, PAIR, beats("policy/entropy", better="lower", score="mean", bounds=[0, 2]))
    assert (mean.verdict, mean.by, mean.estimate) == ("refuted", "mean", pytest.approx(0.5 - 0.82))
    typo = judge(behave, PAIR, beats("policy/entrpy", better="lower"))
    assert (typo.verdict, "Did you mean 'policy/entropy'" in typo.sentence) == ("untestable", True)


def test_a_claim_on_the_evaluation_curve(monkeypatch):
    log = FakeSession.log

    def with_evaluations(self, run, **options):
        log(self, run, **options)
        early = 80 if run.settings["variant"] == "trpo" else 20
        self.histories[run.identity]["eval/return"] = [early] * 25 + [90] * 25

    monkeypatch.setattr(FakeSession, "log", with_evaluations)
    verdict = judge(FLAT, PAIR, beats("eval/return", score="mean"))
    assert (verdict.verdict, verdict.by, verdict.estimate) == ("supported", "mean", pytest.approx(0.3))


@pytest.mark.parametrize(
    ("study", "asked", "message"),
    [
        ({"seed": 3}, {}, "study: There is no key 'seed'. Did you mean 'seeds'"),
        ({"tuning": {"point": 3}}, {}, "study.tuning: There is no key 'point'. Did you mean 'points'"),
        ({"sensitivity": {"points": 4}}, {}, "study.sensitivity.points: .*odd"),
        ({"seeds": 0}, {}, "study.seeds: expected a number of at least 1"),
        ({"seeds": 50_000}, {}, "450,090 runs; the limit"),
        ({"tuning": {"seeds": 9}}, {}, "study/demo.yaml, study.tuning.seeds: expected 10 seeds or more"),
        (
            {
                "arms": GRID | {"b": arm("pg", vary="lr")},
                "claims": {"c": LESS},
                "sensitivity": {"points": 17},
            },
            {},
            "study.sensitivity.points: expected at most 15",
        ),
        ({"seeds": UNTIL_DECIDED}, {}, "there are no 'claims'"),
        ({"tuning": {"seeds": [3]}}, {}, "Seed 3 is both"),
        ({"claims": {"c": INSENSITIVE | {"margin": -1}}}, {}, "study.claims.c.margin: "),
        ({"claims": {"c": INSENSITIVE | {"margn": 1}}}, {}, "Did you mean 'margin'"),
        ({"claims": {"c": INSENSITIVE | {"arm": "aa"}}}, {}, "Did you mean 'a'"),
        ({"claims": {"c": {"kind": "better"}}}, {}, "study.claims.c.kind: .*'beats'"),
        ({"arms": PAIR, "claims": {"c": INSENSITIVE}}, {}, "needs the arm 'a' to 'vary'"),
        ({"arms": {"a": arm(tune="lr"), "b": arm("pg", tune="lr", grid=[1, 2])}}, {}, "same size"),
        ({"arms": {"a": arm(tune="steps")}}, {}, "List the values"),
        ({"arms": {"a": {"settings": {"env": "B"}}}}, {}, "share study.environments"),
        ({"tuning": {"decades": 4}}, {}, "In the arm 'a' on CartPole-v1: lr is too large"),
        ({}, {"gamma": [0.5, 0.9]}, "takes one value"),
    ],
)
def test_a_bad_study_is_refused_before_any_training(study, asked, message):
    session = FakeSession(FLAT)
    with pytest.raises(UserError, match=message):
        run_study(session, {"name": "demo", "arms": GRID, **study}, asked)
    assert not session.phases


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: path.stem)
def test_each_shipped_study_gets_a_report_with_all_its_claims(path, tmp_path):
    def behave(settings, seed):
        outcome = probed(settings, seed)
        outcome["metrics"] |= {"total/passes_per_update": [5], "total/bound_share": [0.5]}
        return outcome | {"status": ["diverged", "failed", *["finished"] * 3][seed % 5]}

    session, declared = FakeSession(behave), yaml.safe_load(path.read_bytes())
    small = {"name": path.stem, "sensitivity": {"points": 3}, "tuning": {"points": 3}}
    run_study(session, declared | small, {"env": ["A"], "seed": list(range(5))})
    report_sweep(session, session.record, tmp_path)
    data = json.loads((tmp_path / "report.json").read_text())
    assert [claim["name"] for claim in data["claims"]] == list(declared["claims"])
    assert {(arm["runs"], arm["diverged"], arm["missing"]) for arm in data["arms"]} == {(4, 1, 1)}


def test_a_study_that_version_0_1_stored_still_reports(tmp_path):
    """A real record's `study`, with three tuning seeds and a margin in passes: never rewrite it."""
    costly, cheaper = ({"metrics": {"total/passes_per_update": [passes]}} for passes in (8, 2))
    tracker = FakeSession(by_variant(trpo=costly, pg=cheaper | {"level": 40}))
    tracker.record.study = json.loads(Path(__file__).with_name("study-of-0.1.json").read_text())
    for env in tracker.record.study["declared"]["environments"]:
        for point in (0.01, 1, 100):
            labels = {"arm": "a", "name": f"a delta×{point}", "setting": "delta", "point": point}
            tracker.train(tracker.plan({"env": env, "delta": point}, range(12), labels))
        tracker.train(tracker.plan({"env": env, "variant": "pg"}, range(12), {"arm": "b", "name": "b"}))
    report_sweep(tracker, tracker.record, tmp_path)
    wins, cheap, flat = json.loads((tmp_path / "report.json").read_text())["claims"]
    assert (wins["verdict"], wins["estimate"]) == ("supported", pytest.approx(0.5, abs=0.01))
    assert "Tuning had only 3 seeds, so luck in its choice can make a winner." in wins["notes"]
    assert (cheap["verdict"], cheap["margin"], flat["verdict"]) == ("supported", 0.1, "inconclusive")


def two_keys(loss):
    return lambda settings, seed: {"level": 90 - loss * (settings["lr"] > 0.05 and settings["delta"] > 0.05)}


TWO_KEYS = {"a": arm(vary=["lr", "delta"], values={"delta": [0.01, 0.1]})}


@pytest.mark.parametrize(("loss", "verdict"), [(0, "supported"), (50, "refuted")])
def test_insensitivity_to_two_keys_is_over_their_combinations(loss, verdict):
    claim = {"kind": "insensitive", "arm": "a"}
    found = judge(two_keys(loss), TWO_KEYS, claim, sensitivity={"points": 3, "decades": 1})
    assert (found.verdict, found.estimate) == (verdict, pytest.approx(loss / 100, abs=0.01))
    assert "6 combinations of lr and delta" in found.sentence
    assert not loss or "worst at lr×10 delta=0.1" in found.sentence


def test_the_command_line_replaces_one_of_two_grids():
    session = run(FLAT, TWO_KEYS, asked={"lr": [1, 2], "seed": [0]})
    trained = [(plan.settings["lr"], plan.settings["delta"]) for plan in session.record.runs]
    assert trained == [(1, 0.01), (1, 0.1), (2, 0.01), (2, 0.1)]


@pytest.mark.more
def test_two_keys_get_a_heat_map(tmp_path):
    session = run(two_keys(50), TWO_KEYS, sensitivity={"points": 3, "decades": 1})
    report_sweep(session, session.record, tmp_path)
    *_, last = (tmp_path / "figures/heat-final-1.csv").read_text().splitlines()
    lr, delta, mean, *_ = last.split(",")
    assert (lr, delta, float(mean)) == ("×10", "0.1", pytest.approx(40, abs=1))


@pytest.mark.parametrize(
    ("fields", "claim", "message"),
    [
        ({"vary": ["lr", "lr"]}, {}, "names lr twice"),
        ({"vary": ["lr", "delta", "gamma"]}, {}, "vary: expected at most 2 entries"),
        ({"values": [1, 2]}, {}, "'values' goes by name"),
        ({"values": {"gamma": [1, 2]}}, {}, "lists gamma, which 'vary' does not name"),
        ({"values": {"lr": list(range(12))}}, {}, "108 combinations; the limit is 101"),
        ({}, {"decades": 1}, "along one setting, and 'a' varies two"),
    ],
)
def test_a_bad_pair_of_keys_is_refused(fields, claim, message):
    arms, claims = (
        {"a": {"vary": ["lr", "delta"], **fields}},
        {"c": {"kind": "insensitive", "arm": "a", **claim}},
    )
    with pytest.raises(UserError, match=message):
        run(FLAT, arms, claims)


@pytest.mark.more
def test_an_open_claim_comes_with_the_command_that_raises_the_limit(tmp_path):
    arms, claims = {"a": arm(), "b": arm("pg")}, {"c": {"kind": "beats", "a": "a", "b": "b"}}
    session = run(FLAT, arms, claims, seeds={"until": "decided", "max": 10})
    session.record.command = "trpo-lab run study=demo study.seeds.max=10 report=false --config-dir my"
    report_sweep(session, session.record, tmp_path)
    data = json.loads((tmp_path / "report.json").read_text())
    needed = data["claims"][0]["seeds_needed"]
    assert data["open"]["command"] == f"trpo-lab run study=demo study.seeds.max={needed} --config-dir my"
