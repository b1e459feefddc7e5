"""The committed findings agree with themselves and with the README."""

import json
import subprocess
import sys

import pandas as pd
import pytest
import yaml
from commands import ROOT
from exports import call

FINDINGS = ROOT / "analysis/findings"
PLAN = yaml.safe_load((FINDINGS / "plan.yaml").read_text())
PUBLISHED = [name for name in PLAN if (FINDINGS / name / "report.json").exists()]
EXPORTS = [name for name in PUBLISHED if (FINDINGS / name / "export.json").exists()]


def test_the_readme_has_todays_table():
    table = subprocess.check_output([sys.executable, ROOT / "scripts/findings/verdict_table.py"], text=True)
    assert table in (ROOT / "README.md").read_text()


def test_every_study_has_a_plan_and_every_finding_is_in_it():
    assert {path.stem for path in (ROOT / "conf/study").glob("*.yaml")} <= PLAN.keys()
    assert {path.parent for path in FINDINGS.rglob("report.json")} == {FINDINGS / name for name in PUBLISHED}


@pytest.mark.more
def test_the_findings_are_small_and_those_that_are_exports_verify():
    assert sum(path.stat().st_size for path in FINDINGS.rglob("*") if path.is_file()) < 20e6
    for name in EXPORTS:
        assert "Verified." in call("verify", FINDINGS / name, "--runs", "0")


@pytest.mark.parametrize("name", PUBLISHED)
def test_a_report_follows_from_its_runs_and_judges_the_declared_claims(name):
    report = json.loads((FINDINGS / name / "report.json").read_text())
    study = yaml.safe_load((ROOT / f"conf/study/{name.partition('/')[0]}.yaml").read_text())
    assert [(claim["name"], claim["claim"]) for claim in report["claims"]] == [
        (key, claim["text"]) for key, claim in study["claims"].items()
    ]
    runs = pd.read_csv(FINDINGS / name / "runs.csv").query("phase == 'fresh'")
    assert runs.groupby(["arm", "env"]).seed.nunique().min() >= (10 if name in EXPORTS or "/" in name else 20)
    floor, reference = (
        runs.env.map({env: scale[end] for env, scale in report["scales"].items()})
        for end in ("floor", "reference")
    )
    runs["score"] = ((runs[report["score"]] - floor) / (reference - floor)).fillna(0)
    means = runs.groupby(["arm", "env"]).score.mean().groupby("arm").mean().to_dict()
    assert {arm["name"]: arm["mean"]["estimate"] for arm in report["arms"]} == pytest.approx(means, abs=1e-5)
