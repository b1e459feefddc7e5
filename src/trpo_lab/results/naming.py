"""Name each arm by the settings in which it differs from the others."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from trpo_lab.results.runs import Run
from trpo_lab.wording import as_typed

CODE_DIGITS = 8


def canonical(value: Any) -> str:
    return json.dumps(value, sort_keys=True, default=str)


def differing_keys(mappings: Sequence[Mapping[str, Any]]) -> list[str]:
    keys = dict.fromkeys(key for mapping in mappings for key in mapping)
    return [key for key in keys if any(mapping.get(key) != mappings[0].get(key) for mapping in mappings)]


def name_by_overrides(runs: Sequence[Run], overrides: Sequence[Mapping[str, Any]]) -> None:
    """Go by what was typed, not by all that follows from it: `variant=clip` changes many settings."""
    keys = [key for key in differing_keys(overrides) if key not in ("env", "seed")]
    for run, asked in zip(runs, overrides, strict=True):
        shown = {key: asked[key] for key in keys if key in asked}
        if "variant" in run.settings and (not shown or "variant" in keys):
            shown = {"variant": run.settings["variant"], **shown}
        run.arm = as_typed(shown) or "defaults"
        run.factors = {key: asked.get(key, run.settings.get(key)) for key in keys}


def split_mixed_arms(runs: Sequence[Run]) -> None:
    """The same words can have meant other defaults, or other code, at another time. Never pool those."""
    cells: dict[tuple[str, str], list[Run]] = {}
    for run in runs:
        cells.setdefault((run.arm, run.env), []).append(run)
    for cell in cells.values():
        facts = [{**run.settings, "code": (run.code or "")[:CODE_DIGITS]} for run in cell]
        if keys := differing_keys([fact for fact in facts if fact["code"]]):
            for run, fact in zip(cell, facts, strict=True):
                run.arm += " " + as_typed({key: fact.get(key) for key in keys})
