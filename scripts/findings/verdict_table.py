"""Prints the README's table of verdicts from the findings."""

import json
from pathlib import Path
from typing import Any

from publish import FINDINGS, read_plans

SMALL_LEAD = "though by less than the margin"


def claims(folder: Path) -> dict[str, dict[str, Any]]:
    report = folder / "report.json"
    found = json.loads(report.read_bytes())["claims"] if report.exists() else []
    return {claim["name"]: claim for claim in found}


def cell(claim: dict[str, Any] | None) -> str:
    """† marks a verdict that one task alone reverses, and * a lead that is real but under the margin."""
    if claim is None:
        return ""
    found = {claim["verdict"], *(part["verdict"] for part in claim["environments"].values())}
    is_split = claim["verdict"] != "inconclusive" and found >= {"supported", "refuted"}
    is_small = claim["verdict"] == "supported" and SMALL_LEAD in claim["sentence"]
    return claim["verdict"] + ("\\*" if is_small else "") + ("†" if is_split else "")


def table() -> str:
    rows = [["Study", "Claim", "Small tasks", "MuJoCo"], ["---"] * 4]
    for study in (name for name in read_plans(FINDINGS) if "/" not in name):
        on_mujoco = claims(FINDINGS / study / "mujoco")
        link = f"[{study}](analysis/findings/{study}/report.md)"
        for name, claim in claims(FINDINGS / study).items():
            rows.append([link, claim["claim"], cell(claim), cell(on_mujoco.get(name))])
            link = ""
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


if __name__ == "__main__":
    print(table())
