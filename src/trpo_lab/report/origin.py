"""Where a report's runs came from, and the commands that go on from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from trpo_lab.report.document import Cell, Link, Table
from trpo_lab.results.naming import CODE_DIGITS, differing_keys
from trpo_lab.results.runs import Results, Run
from trpo_lab.wording import ABSENT, as_typed

LIBRARIES = ("trpo-lab", "torch", "numpy", "gymnasium", "mujoco")


@dataclass(frozen=True)
class Origin:
    """All that ties a page to a machine is here or in its commands, so a page can be built without it."""

    source: str = ""
    links: Mapping[tuple[str, str], str] = field(default_factory=dict)
    """(arm, environment) -> the address of its runs in MLflow's UI."""
    link_note: str = ""
    provenance: Mapping[Run, Mapping[str, Any]] = field(default_factory=dict)
    """What `run.json` records, for one run of each code."""
    settle: str = ""
    """The command that would settle what is open."""
    by_mean: str = ""
    """The command that builds this report on the mean score."""

    def repeat(self) -> dict[str, str]:
        """As an entry of a report's commands."""
        purpose = "Train a run again and compare its bits (tables/runs.csv has every run's id):"
        return (
            {purpose: f"trpo-lab reproduce {next(iter(self.provenance)).run_id}"} if self.provenance else {}
        )

    def linked(self, text: str, arm: str, env: str) -> Cell:
        return Link(text, self.links[arm, env]) if (arm, env) in self.links else text


def settings_table(results: Results, origin: Origin) -> Table:
    cells = {
        (arm, env): {key: value for key, value in run.settings.items() if key not in {"env", *run.unread}}
        for arm, by_env in results.arms.items()
        for env, (run, *_) in by_env.items()
        if run.identity
    }
    keys = differing_keys(list(cells.values()))
    rows: list[list[Cell]] = [
        [origin.linked(arm, arm, env), env, as_typed({key: own[key] for key in keys if key in own})]
        for (arm, env), own in cells.items()
    ]
    shared = {key: value for key, value in next(iter(cells.values()), {}).items() if key not in keys}
    caption = (
        "As resolved from defaults, presets and overrides. An arm lists only the settings that it reads."
    )
    header = ["Arm", "Environment", "Settings that differ"]
    return Table(
        "settings", "Settings", header, rows, caption, f"All share: {as_typed(shared)}" if shared else ""
    )


def versions_table(results: Results, origin: Origin) -> Table:
    rows: list[list[Cell]] = [
        [
            (run.code or "")[:CODE_DIGITS],
            len({other.identity for other in results.runs if other.code == run.code}),
            _versions(recorded),
            _commits(recorded.get("git", [])),
            run.run_id,
        ]
        for run, recorded in origin.provenance.items()
    ]
    caption = (
        "Runs with one fingerprint were trained by the same code and libraries. The versions and the commit "
        "are those recorded by the run that is named; a reused run can be from another commit."
    )
    return Table("versions", "Versions", ["Fingerprint", "Runs", "Versions", "Commit", "Run"], rows, caption)


def _versions(recorded: Mapping[str, Any]) -> str:
    packages = recorded.get("packages", {})
    named = [f"{name} {packages[name]}" for name in LIBRARIES if name in packages]
    return ", ".join([f"Python {recorded.get('python', ABSENT)}", *named])


def _commits(checkouts: Sequence[Mapping[str, Any]]) -> str:
    return (
        "; ".join(
            each["commit"]
            + (" with uncommitted edits" if each.get("changed") or each.get("uncommitted") else "")
            for each in checkouts
        )
        or "not in git"
    )
