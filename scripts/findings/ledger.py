"""A finding's ledger: each run's scores, settings and digest, and what they were made with."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from trpo_lab.config.run import RunSpec
from trpo_lab.results.curves import Curve
from trpo_lab.tracking.records import PlannedRun, SweepRecord
from trpo_lab.tracking.run_folder import RunFolder, digest, repeatable_points
from trpo_lab.tracking.workspace import Workspace

RUNS, SETTINGS, MADE_WITH = "runs.csv", "settings.jsonl", "made-with.json"
_LIBRARIES = ("torch", "numpy", "gymnasium", "mujoco")


def write_ledger(folder: Path, sweep: SweepRecord) -> dict[str, str]:
    """Returns the hardware that trained the runs."""
    rows, configurations, hardware, commits = [], {}, [], set()
    for run in sweep.runs:
        stored = Workspace().folder(run.identity)
        description = stored.description()
        configuration = json.dumps({"settings": run.settings, "parts": description["parts"]})
        number = configurations.setdefault(configuration, len(configurations) + 1)
        rows.append(_row(run, stored, number))
        hardware.append(stored.result().hardware)
        commits |= {each["commit"] for each in description["provenance"]["git"]}
    if any(each != hardware[0] for each in hardware):
        raise SystemExit("These runs were trained on different hardware. Start in an empty folder.")
    provenance = description["provenance"]
    versions = {name: provenance["packages"][name] for name in _LIBRARIES if name in provenance["packages"]}
    made_with = {
        "hardware": hardware[0],
        "versions": {"python": provenance["python"], **versions},
        "commits": sorted(commits),
    }
    pd.DataFrame(rows).to_csv(folder / RUNS, index=False, float_format="%.7g")
    (folder / SETTINGS).write_text("".join(f"{line}\n" for line in configurations))
    (folder / MADE_WITH).write_text(json.dumps(made_with, indent=1) + "\n")
    return hardware[0]


def read_runs(folder: Path) -> pd.DataFrame:
    return pd.read_csv(folder / RUNS, dtype={"digest": str})


def read_spec(folder: Path, line: int, seed: int) -> RunSpec:
    stored = json.loads((folder / SETTINGS).read_text().splitlines()[line - 1])
    return RunSpec.of(stored["settings"], stored["parts"], seed)


def _row(run: PlannedRun, stored: RunFolder, settings_line: int) -> dict[str, Any]:
    result, curve = stored.result(), Curve.of(*stored.curve("train/return"))
    return {
        "phase": run.labels["phase"],
        "arm": run.labels.get("name", run.labels["arm"]),
        "env": run.env,
        "seed": run.seed,
        "settings": settings_line,
        "status": result.status,
        "final": result.final,
        "mean": curve.mean_over(run.budget) if curve and result.status == "finished" else None,
        "digest": digest(repeatable_points(stored.records())),
    }
