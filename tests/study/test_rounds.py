"""A real study that runs until it is decided."""

import json

import pytest
from commands import TINY

from trpo_lab.cli.run import run
from trpo_lab.tracking.workspace import Workspace

STUDY = """
seeds: {until: decided, max: 200}
settings: {steps: 20000, variant: clip}
arms:
  learner: {}
  frozen: {settings: {lr: 1.0e-9}}
claims:
  learner_wins: {kind: beats, a: learner, b: frozen, by: mean}
  frozen_wins: {kind: beats, a: frozen, b: learner, by: mean}
"""


def outcome_of(folder, monkeypatch, *options):
    (folder / "study").mkdir(parents=True, exist_ok=True)
    (folder / "study/both_ways.yaml").write_text(STUDY)
    monkeypatch.chdir(folder)
    run(["--config-dir", ".", "study=both_ways", "hydra.sweep.dir=out", *options])
    claims = json.loads((folder / "out/report/report.json").read_text())["claims"]
    return claims, [each.identity for each in Workspace().sweeps()[-1].runs]


@pytest.mark.more
def test_a_learner_against_a_frozen_policy_claimed_both_ways(here, tmp_path, monkeypatch, capsys):
    claims, runs = outcome_of(here, monkeypatch, "workers=1")
    assert [(claim["verdict"], claim["outcome"]) for claim in claims] == [
        ("supported", "ahead"),
        ("refuted", "behind"),
    ]
    assert len(runs) <= 60
    assert f"evidence {claims[0]['evidence']:.3g} of the 20 needed" in capsys.readouterr().out

    Workspace().folder(runs[-1]).path.joinpath("result.json").unlink()
    assert outcome_of(here, monkeypatch, "workers=1") == (claims, runs)
    assert capsys.readouterr().out.count("Trained 1 run ") == 1
    assert outcome_of(tmp_path / "elsewhere", monkeypatch, "workers=2") == (claims, runs)


@pytest.mark.more
def test_several_rounds_give_the_same_verdicts_and_runs_with_any_workers(here, tmp_path, monkeypatch):
    short = [*TINY, "report=true", "env.floor=0", "env.reference=40", "study.seeds.max=20"]
    short.append("+study.claims.learner_wins.margin=0.01")
    claims, runs = outcome_of(here, monkeypatch, *short, "workers=1")
    assert len(runs) > 20
    assert outcome_of(tmp_path / "elsewhere", monkeypatch, *short, "workers=2") == (claims, runs)
