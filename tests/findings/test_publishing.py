import json
import subprocess
import sys

import pandas as pd
import pytest
import yaml
from commands import ROOT, TINY
from exports import call

SMALL = dict(each.split("=") for each in TINY if not each.startswith("report="))
SMALL |= {"env": "CartPole-v1", "study.tuning.points": 3, "env.floor": 0, "env.reference": 500}


@pytest.mark.more
def test_a_finding_is_replaced_by_an_export_and_the_one_inside_it_stays(here):
    kept = here / "kept/variants"
    for path in (kept / "pilot.json", kept / "figures/old.svg", kept / "mujoco/report.json"):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("earlier")
    plan = {"variants": SMALL | {"study.seeds.max": 4, "workers": 1}, "variants/mujoco": {}}
    (kept.parent / "plan.yaml").write_text(yaml.safe_dump(plan))

    script = [sys.executable, ROOT / "scripts/findings/publish.py", "variants", "--findings", "kept"]
    subprocess.run(script, check=True)

    earlier = [path for path in kept.rglob("*.*") if path.read_bytes() == b"earlier"]
    assert earlier == [kept / "mujoco/report.json"]
    runs = pd.read_csv(kept / "runs.csv")
    assert runs.phase.value_counts().to_dict() == {"tuning": 3 * 3 * 10, "fresh": 3 * 4}
    means = runs[runs.phase == "fresh"].groupby("arm")["mean"].mean() / 500
    claims = {claim["name"]: claim for claim in json.loads((kept / "report.json").read_text())["claims"]}
    assert claims["clip_gives_up_performance"]["estimate"] == pytest.approx(means["trpo"] - means["clip"])
    assert "Verified." in call("verify", kept, "--runs", "0")
