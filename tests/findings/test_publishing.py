import json
import subprocess
import sys

import pandas as pd
import pytest
import yaml
from commands import ROOT, TINY

SMALL = dict(each.split("=") for each in TINY if not each.startswith("report="))
SMALL |= {"env": "CartPole-v1", "study.tuning.points": 3, "env.floor": 0, "env.reference": 500}


def script(folder, name, *arguments, code=0):
    command = [sys.executable, ROOT / "scripts/findings" / name, *arguments, "--findings", "kept"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.mark.more
def test_a_published_run_gives_its_digest_and_an_altered_one_does_not(tmp_path):
    kept = tmp_path / "kept/variants"
    kept.mkdir(parents=True)
    plan = {"variants": {"overrides": SMALL, "pilot": 2, "least": 3, "most": 4}}
    (kept.parent / "plan.yaml").write_text(yaml.safe_dump(plan))
    assert "no pilot" in script(tmp_path, "publish.py", "variants", code=1)

    script(tmp_path, "publish.py", "variants", "--pilot")
    script(tmp_path, "publish.py", "variants")

    runs = pd.read_csv(kept / "runs.csv", dtype={"digest": str})
    fresh = runs[runs.phase == "fresh"]
    # Two seeds decide nothing, so the pilot asks for all there are.
    assert sorted(set(fresh.seed)) == [3000, 3001, 3002, 3003]
    assert len(runs) == 3 * 3 * 10 + 3 * 4
    means = fresh.groupby("arm")["mean"].mean() / 500
    claims = {claim["name"]: claim for claim in json.loads((kept / "report.json").read_text())["claims"]}
    lead = claims["clip_gives_up_performance"]["estimate"]
    assert lead == pytest.approx(means["trpo"] - means["clip"], abs=1e-6)

    assert "2 of 2 runs gave their digests" in script(tmp_path, "verify.py", "--runs", "2")
    runs.assign(seed=runs.seed + 1).to_csv(kept / "runs.csv", index=False)
    assert "was recorded" in script(tmp_path, "verify.py", code=1)
