"""Runs a study as findings/plan.yaml says, and copies what git keeps of it into its folder there.

python scripts/findings/publish.py NAME --pilot     # sizes the confirming run
python scripts/findings/publish.py NAME             # the confirming run

Runs that the working directory already holds are not trained again.
"""

import argparse
import json
import shutil
import subprocess
import sys
from os.path import relpath
from pathlib import Path
from typing import Any

import yaml
from ledger import write_ledger

from trpo_lab.tracking.records import SweepRecord
from trpo_lab.tracking.workspace import Workspace

FINDINGS = Path(__file__).parents[2] / "analysis" / "findings"
RUN = Path(__file__).parents[2] / "src" / "run.py"
FIRST_PILOT_SEED, FIRST_CONFIRMING_SEED = 2000, 3000
REBUILDING = """\
## Rebuilding

    python scripts/findings/publish.py {name}

That runs `{sweep.command}`. A [pilot](pilot.json) on other seeds sized it at {seeds} seeds.

Hardware: {cpu}, {system}, {torch_kernels} kernels in torch and {blas_kernels} in NumPy.
[runs.csv](runs.csv) has each run's scores, its digest and its line in [settings.jsonl](settings.jsonl).
"""


def train(name: str, plan: dict[str, Any], first_seed: int, seeds: int) -> tuple[Path, SweepRecord]:
    """The report's folder, and the sweep."""
    out = Path("multirun", "findings", name, str(first_seed))
    overrides = {
        "study": name.partition("/")[0],
        "seed": f"range({first_seed},{first_seed + seeds})",
        **plan["overrides"],
        "hydra.sweep.dir": out,
    }
    typed = [f"{key}={value}" for key, value in overrides.items()]
    if code := subprocess.run([sys.executable, relpath(RUN), *typed]).returncode:
        raise SystemExit(code)
    return out / "report", [sweep for sweep in Workspace().sweeps() if typed[-1] in sweep.command][-1]


def pilot(name: str, plan: dict[str, Any], folder: Path) -> None:
    report, sweep = train(name, plan, FIRST_PILOT_SEED, plan["pilot"])
    kept = ("name", "verdict", "estimate", "low", "high", "seeds_needed")
    claims = [{key: claim[key] for key in kept} for claim in read(report / "report.json")["claims"]]
    (folder / "pilot.json").write_text(
        json.dumps({"command": sweep.command, "claims": claims}, indent=1) + "\n"
    )


def confirming_seeds(claims: list[dict[str, Any]], least: int, most: int) -> int:
    """An inconclusive claim with no estimate of the seeds that it needs asks for all there are."""
    asked = [claim["seeds_needed"] or most for claim in claims if claim["verdict"] == "inconclusive"]
    return min(most, max([least, *asked]))


def confirm(name: str, plan: dict[str, Any], folder: Path) -> None:
    if not (folder / "pilot.json").exists():
        raise SystemExit(f"{name} has no pilot to size it. Add --pilot first.")
    seeds = confirming_seeds(read(folder / "pilot.json")["claims"], plan["least"], plan["most"])
    report, sweep = train(name, plan, FIRST_CONFIRMING_SEED, seeds)
    shutil.rmtree(folder / "figures", ignore_errors=True)
    shutil.copytree(report / "figures", folder / "figures")
    shutil.copy(report / "report.json", folder)
    hardware = write_ledger(folder, sweep)
    # The report's own commands need the MLflow store, which git does not keep.
    body = (report / "report.md").read_text().rpartition("## Commands")[0]
    (folder / "report.md").write_text(
        body + REBUILDING.format(name=name, seeds=seeds, sweep=sweep, **hardware)
    )


def read(path: Path) -> Any:
    return json.loads(path.read_bytes())


def read_plans(findings: Path) -> dict[str, dict[str, Any]]:
    return yaml.safe_load((findings / "plan.yaml").read_text())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("name", metavar="NAME")
    parser.add_argument("--pilot", action="store_true")
    parser.add_argument("--findings", type=Path, default=FINDINGS, help="the folder with plan.yaml")
    options = parser.parse_args()
    plans = read_plans(options.findings)
    if options.name not in plans:
        parser.error(f"the plan has no {options.name}; choose from {', '.join(plans)}")
    folder = options.findings / options.name
    folder.mkdir(parents=True, exist_ok=True)
    (pilot if options.pilot else confirm)(options.name, plans[options.name], folder)


if __name__ == "__main__":
    main()
