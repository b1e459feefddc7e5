"""Choose runs by their settings and seeds. Never by their outcome, which would bias every verdict."""

from collections.abc import Mapping, Sequence
from typing import Any

from trpo_lab.errors import UserError, nearest
from trpo_lab.tracking.records import PlannedRun, TrackedRun
from trpo_lab.wording import listed, typed_value

type Filter = Mapping[str, Sequence[Any]]
"""key -> the values that a run may have."""


def matching[Recorded: PlannedRun | TrackedRun](runs: list[Recorded], where: Filter) -> list[Recorded]:
    facts = [(run, {**run.overrides, **run.settings, "seed": run.seed}) for run in runs]
    keys = dict.fromkeys(key for _, settings in facts for key in settings) if where else {}
    for key, values in where.items():
        if key not in keys:
            raise UserError(f"No run has the setting '{key}'. {nearest(key, keys)}")
        wanted = list(map(typed_value, values))
        found = [typed_value(settings[key]) if key in settings else None for _, settings in facts]
        if not (facts := [fact for fact, value in zip(facts, found, strict=True) if value in wanted]):
            others = listed(dict.fromkeys(filter(None, found))) or "none"
            raise UserError(f"{key}={','.join(wanted[:10])} leaves no run. Its values there are {others}.")
    return [run for run, _ in facts]
