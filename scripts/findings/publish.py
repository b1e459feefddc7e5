"""Runs a study as findings/plan.yaml says, and makes its folder there the export of that run.

python scripts/findings/publish.py NAME

Runs that the working directory already holds are not trained again.
"""

import argparse
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import yaml

from trpo_lab.tracking.workspace import Workspace

FINDINGS = Path(__file__).parents[2] / "analysis" / "findings"


def read_plans(findings: Path) -> dict[str, dict[str, Any]]:
    return yaml.safe_load((findings / "plan.yaml").read_text())


def trpo_lab(*arguments: str) -> None:
    if code := subprocess.run([Path(sys.executable).with_name("trpo-lab"), *arguments]).returncode:
        raise SystemExit(code)


def publish(name: str, plans: dict[str, dict[str, Any]], findings: Path) -> None:
    overrides = {"study": name.partition("/")[0], **plans[name], "report": "false"}
    typed = [f"{key}={value}" for key, value in overrides.items()]
    trpo_lab("run", *typed)
    # Not simply the last: another study may have started in this folder meanwhile.
    sweep = [each for each in Workspace().sweeps() if shlex.split(each.command)[2:] == typed][-1]
    with tempfile.TemporaryDirectory() as export:
        trpo_lab("export", sweep.experiment, "--sweep", sweep.id, "--out", export, "--no-html")
        folder, others = findings / name, {findings / other for other in plans}
        for path in set(folder.glob("*")) - others:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        folder.mkdir(parents=True, exist_ok=True)
        for path in list(Path(export).iterdir()):
            path.move_into(folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("name", metavar="NAME")
    parser.add_argument("--findings", type=Path, default=FINDINGS, help="the folder with plan.yaml")
    options = parser.parse_args()
    plans = read_plans(options.findings)
    if options.name not in plans:
        parser.error(f"the plan has no {options.name}; choose from {', '.join(plans)}")
    publish(options.name, plans, options.findings)


if __name__ == "__main__":
    main()
