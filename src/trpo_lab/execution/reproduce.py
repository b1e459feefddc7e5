"""Trains a run again from its record, and compares every point."""

import json
import platform
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from trpo_lab.config.run import RunSpec
from trpo_lab.errors import SweepFailed, UserError
from trpo_lab.execution.dependencies import Dependencies
from trpo_lab.execution.local import LocalExecutor
from trpo_lab.execution.messages import Ended, Job
from trpo_lab.execution.program import Program
from trpo_lab.tracking.provenance import packages
from trpo_lab.tracking.run_folder import POLICY, RESULT, Points, Record, digest, repeatable_points
from trpo_lab.tracking.stored_run import description_of, find_run, spec_of, use_code_folders


@dataclass(frozen=True)
class Comparison:
    identical: bool
    text: str


@dataclass
class Retrained:
    records: list[Record] = field(default_factory=list)
    policy: bytes | None = None
    status: str | None = None
    hardware: dict[str, str] = field(default_factory=dict)
    code: dict[str, str] = field(default_factory=dict)


def reproduce(name: str, config_dir: Path | None = None) -> Comparison:
    run = find_run(name)
    description, result = description_of(run), json.loads(run.file(RESULT) or "{}")
    if result.get("status") not in ("finished", "diverged"):
        raise UserError(f"The run {name} did not end, so there is nothing whole to compare with.")
    again = retrain(spec_or_program(description), use_code_folders(description, config_dir))
    recorded, repeated = run.points(), repeatable_points(again.records)
    difference = first_difference(recorded, repeated)
    if difference is None and run.file(POLICY) != again.policy:
        difference = "Every point is identical, but the final policy differs."
    provenance, code = description["provenance"], description["code"] | result.get("reads", {})
    if difference is None:
        origin = _origin(provenance, code) if code != again.code else []
        counts = f"{len(again.records)} iterations, {len(repeated)} points"
        found = (
            f"Identical: {counts}{' and the final policy' * bool(again.policy)} (digest {digest(repeated)})."
        )
        return Comparison(True, "\n".join([found, *origin]))
    causes = why_different(provenance, code, result["hardware"], description.get("promise"), again)
    return Comparison(False, "\n".join([difference, *causes]))


def why_different(
    provenance: dict[str, Any],
    code: dict[str, str],
    hardware: dict[str, str],
    promise: str | None,
    again: Retrained,
) -> list[str]:
    """What differs in code, versions and hardware between a run's record and its training here."""
    origin = _origin(provenance, code) if code != again.code else []
    causes = changes("code", code, again.code)
    if promise != "any processor":
        causes += changes("hardware", hardware, again.hardware)
    if not origin:
        causes += changes("version", {"python": provenance["python"]}, {"python": platform.python_version()})
        causes += changes("version", provenance["packages"], packages())
    nothing = "Nothing that should matter differs: the record was altered, or the run does not repeat."
    return [*(causes or [nothing]), *origin]


def spec_or_program(description: dict[str, Any]) -> RunSpec | Program:
    if log := description["parts"].get("log"):
        return Program(description["plan"]["settings"], log["target"], seed=description["plan"]["seed"])
    return spec_of(description)


def _origin(provenance: dict[str, Any], code: dict[str, str]) -> list[str]:
    """What to install and check out, for a run whose code is not today's."""
    versions = {name.lower(): version for name, version in provenance["packages"].items()}
    pins = [f"{name}=={versions[name.lower()]}" for name in sorted(code) if name.lower() in versions]
    return [
        f"It was trained with other code, and needs Python {provenance['python']} with {' '.join(pins)}.",
        *(
            f"Its commit of {each['repository']} is {each['commit']}"
            + (
                ", with the changes that its record lists."
                if each["uncommitted"] or each.get("changed")
                else "."
            )
            for each in provenance["git"]
        ),
    ]


def retrain(spec: RunSpec | Program, code_folders: list[str]) -> Retrained:
    """With the code that is here now. Nothing is stored."""
    with closing(Dependencies()) as dependencies:
        again = Retrained(
            code=spec.fingerprint(dependencies.places)
            if isinstance(spec, Program)
            else dependencies.fingerprint(spec)
        )
    with closing(LocalExecutor(1, 1)) as executor:
        executor.submit(
            [
                Job.of(
                    0,
                    {"run": spec},
                    checkpoints={},
                    code=again.code,
                    code_folders=code_folders,
                    checkpoint_seconds=float("inf"),
                )
            ]
        )
        while True:
            for message in executor.poll(1.0):
                if isinstance(message, Ended):
                    if message.error:
                        raise SweepFailed(f"Training it again failed. {message.error}")
                    return again
                again.hardware, again.code = message.hardware, again.code | message.reads
                for report in message.reports.values():
                    again.records += report.records
                    again.policy, again.status = report.policy, report.status


def first_difference(recorded: Points, repeated: Points) -> str | None:
    differing = [at for at in recorded.keys() | repeated.keys() if recorded.get(at) != repeated.get(at)]
    if not differing:
        return None
    step, metric = at = min(differing)
    before, now = recorded.get(at, "absent"), repeated.get(at, "absent")
    return f"Different, first at step {step}: {metric} was {before} and is now {now}."


def changes(kind: str, before: dict[str, Any], now: dict[str, Any]) -> list[str]:
    return [
        f"  {kind}: {name} was {before.get(name, 'absent')} and is now {now.get(name, 'absent')}"
        for name in sorted(before.keys() | now.keys())
        if before.get(name) != now.get(name)
    ]
