"""Studies from declaration to verdict, on runs whose true behaviour the test chooses."""

import json
import math
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import yaml
from analysis.fake_tracker import STEPS, FakeTracker

from trpo_lab.analysis.report import report_sweep
from trpo_lab.analysis.studies.declaration import PROBED_MULTIPLES, StudyRecord
from trpo_lab.analysis.studies.evidence import Evidence
from trpo_lab.analysis.studies.findings import judge_claim
from trpo_lab.analysis.tracked import history_from, sweep_results
from trpo_lab.errors import UserError
from trpo_lab.sweep.study import run_study

SHIPPED = sorted((Path(__file__).parents[2] / "conf/study").glob("*.yaml"))


class FakeSession(FakeTracker):
    """`behave(settings, seed)` gives the arguments of `FakeTracker.log`."""

    dry_run = False

    def __init__(self, behave):
        super().__init__()
        self.behave, self.phases, self.previewed = behave, [], []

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
        tracked = self.tracked[run.identity]
        folder = SimpleNamespace(curve=lambda metric: self.history(run.identity, metric))
        return SimpleNamespace(status=tracked.status, final=tracked.metrics.get("eval/return"), folder=folder)

    def preview(self, runs):
        self.previewed += runs

    def say(self, text):
        pass


def run(behave, arms, claims=None, asked=None, **study):
    session = FakeSession(behave)
    declared = {
        "name": "demo",
        "environments": ["A"],
        "seeds": 6,
        "arms": arms,
        "claims": claims or {},
        **study,
    }
    run_study(session, declared, asked or {})
    return session


def judge(behave, arms, claim, **options):
    session = run(behave, arms, {"claim": claim}, **options)
    record = StudyRecord.model_validate(json.loads(json.dumps(session.record.study)))
    evidence = Evidence(record, sweep_results(session, session.record), history_from(session))
    return judge_claim(evidence, "claim", record.declared.claims["claim"])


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
INSENSITIVE = {"kind": "insensitive", "arm": "a"}
PAIR = {"a": arm(), "b": arm("pg")}


def beats(metric, **fields):
    return {"kind": "beats", "a": "a", "b": "b", "metric": metric, **fields}


def test_the_grid_is_centred_on_what_other_seeds_found_best():
    tuning, fresh = run(peaked(0.1), GRID, asked={"seed": [1_000_000, 5]}).phases
    assert {run.seed for run in tuning} == {1_000_001, 1_000_002, 1_000_003}
    assert {run.seed for run in fresh} == {1_000_000, 5}
    assert sorted({run.settings["lr"] for run in fresh}) == pytest.approx(np.logspace(-3, 1, 9), rel=0.001)


def test_a_diverged_tuning_run_counts_against_its_setting():
    def behave(settings, seed):
        risky = settings["lr"] == 0.1 and seed == 1_000_000
        return peaked(0.1)(settings, seed) | {"status": "diverged" if risky else "finished"}

    (choice,) = run(behave, GRID).record.study["choices"]
    assert choice["best"] in (0.0316, 0.316)
    assert choice["diverged"] == 1


def test_a_best_setting_at_the_edge_is_flagged():
    assert "edge of the grid for a on A" in judge(peaked(50), GRID, INSENSITIVE).notes[-1]


def test_insensitive():
    assert judge(FLAT, GRID, INSENSITIVE).verdict == "supported"
    verdict = judge(peaked(0.01), GRID, INSENSITIVE)
    assert (verdict.verdict, verdict.estimate) == ("refuted", pytest.approx(0.3, abs=0.02))
    assert verdict.details["decades_shown"] == 1
    assert judge(peaked(0.01), GRID, INSENSITIVE | {"decades": 0.5}).verdict == "supported"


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
        return peaked(0.01, 10)(settings, seed) if settings["env"] == "A" else {"level": 0}

    verdict = judge(behave, GRID, INSENSITIVE, environments=["A", "B", "C"])
    assert (verdict.verdict, verdict.environments["B"].verdict) == ("refuted", "untestable")
    assert verdict.sentence.startswith("On A only.")


def test_less_sensitive_is_the_difference_in_mean_loss():
    def behave(settings, seed):
        return peaked(0.01, 4 if settings["variant"] == "trpo" else 20)(settings, seed)

    arms = {"a": arm(vary="lr"), "b": arm("pg", vary="lr")}
    verdict = judge(behave, arms, {"kind": "less_sensitive", "a": "a", "b": "b"})
    assert (verdict.verdict, verdict.estimate) == ("supported", pytest.approx(0.16 * 1.25, abs=0.01))


def test_a_badly_chosen_centre_does_not_make_an_arm_less_sensitive():
    def behave(settings, seed):
        at_best = settings["lr"] == (0.1 if settings["variant"] == "trpo" else 0.01)
        return {"level": 90 if at_best else 40}

    arms = {"a": arm(vary="lr"), "b": arm("pg", vary="lr")}
    verdict = judge(behave, arms, {"kind": "less_sensitive", "a": "a", "b": "b"})
    assert (verdict.verdict, verdict.estimate) == ("inconclusive", pytest.approx(0, abs=0.01))


def test_stability_and_cost():
    behave = by_variant(
        trpo={"metrics": {"total/passes_per_update": [30]}},
        pg={"noise": 15, "metrics": {"total/passes_per_update": [3]}},
    )
    assert judge(behave, PAIR, beats("swing")).verdict == "supported"
    assert judge(behave, PAIR, beats("drawdown")).verdict == "supported"
    cost = judge(behave, PAIR, beats("passes"))
    assert (cost.verdict, cost.estimate) == ("refuted", -27)


def test_a_region_that_hardly_ever_binds_is_pointed_out():
    behave = by_variant(trpo={"metrics": {"total/bound_share": [0.04]}}, pg={})
    assert judge(behave, PAIR, beats("final")).notes == (
        "The region limited only 4% of the updates of a on A.",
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

    verdict = judge(behave, PAIR, beats("steps"))
    assert verdict.estimate == pytest.approx(0.52 - (0.12 + 1) / 2)
    assert "Censored at the budget: 3 of 6 runs of a." in verdict.notes


def test_a_run_that_reaches_the_level_in_the_last_window_is_not_censored():
    behave = by_variant(trpo={"metrics": {"train/return": [0] * 49 + [95]}}, pg={"noise": 0})
    assert "Censored" not in repr(judge(behave, PAIR, beats("steps")))


def test_a_claim_on_some_tasks_keeps_its_notes_on_censored_runs():
    behave = by_variant(trpo={"level": 50}, pg={"noise": 0})
    verdict = judge(behave, PAIR, beats("steps", where="some"), environments=["A", "B"])
    assert "Censored at the budget: 12 of 12 runs of a." in verdict.notes


def test_an_environment_on_which_the_setting_is_not_read_is_named(monkeypatch):
    plan = FakeSession.plan

    def unread_on_b(self, overrides, *arguments):
        return plan(self, overrides | ({"solver": "natural"} if overrides["env"] == "B" else {}), *arguments)

    monkeypatch.setattr(FakeSession, "plan", unread_on_b)
    verdict = judge(FLAT, GRID, INSENSITIVE, environments=["A", "B"])
    assert "Left out, as a does not read lr there: B." in verdict.notes


def test_on_some_tasks_is_corrected_for_the_number_of_tasks():
    def behave(settings, seed):
        return {
            "level": 80
            if (settings["variant"], settings["env"]) == ("trpo", "B")
            else 60 + 20 * (settings["variant"] == "pg" and settings["env"] == "A")
        }

    some, pooled = (
        judge(behave, PAIR, beats("final", where=where), environments=["A", "B"])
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
    assert (len(session.previewed), session.phases) == (9 * 3 + 9 * 20, [])


@pytest.mark.parametrize(
    ("study", "asked", "message"),
    [
        ({"seed": 3}, {}, "study: There is no key 'seed'. Did you mean 'seeds'"),
        ({"tuning": {"point": 3}}, {}, "study.tuning: There is no key 'point'. Did you mean 'points'"),
        ({"sensitivity": {"points": 4}}, {}, "study.sensitivity.points: .*odd"),
        ({"seeds": 0}, {}, "study.seeds: .*greater"),
        ({"seeds": 50_000}, {}, "450,027 runs; the limit"),
        ({"tuning": {"seeds": [3]}}, {}, "Seed 3 is both"),
        ({"claims": {"c": INSENSITIVE | {"margin": -1}}}, {}, "study.claims.c.margin: "),
        ({"claims": {"c": INSENSITIVE | {"margn": 1}}}, {}, "Did you mean 'margin'"),
        ({"claims": {"c": INSENSITIVE | {"arm": "aa"}}}, {}, "Did you mean 'a'"),
        ({"claims": {"c": {"kind": "better"}}}, {}, "study.claims.c: .*'beats'"),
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
