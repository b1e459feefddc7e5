"""The floor and reference that an environment's preset states, for runs that do not carry their own."""

from collections.abc import Mapping, Sequence
from functools import cache

import yaml

from trpo_lab.config.paths import CONF
from trpo_lab.results.runs import Run

type Scales = Mapping[str, tuple[float | None, float | None]]


@cache
def preset_scales() -> Scales:
    presets = {
        path.stem: yaml.safe_load(path.read_bytes()).get("env", {}) for path in CONF.glob("env/*.yaml")
    }
    return {env: (preset.get("floor"), preset.get("reference")) for env, preset in presets.items()}


def share_scales(runs: Sequence[Run], presets: Scales | None = None) -> None:
    """A scale that some run states comes before the preset. Our own runs lack one only for a reason."""
    stated = {run.env: (run.floor, run.reference) for run in reversed(runs) if run.floor is not None}
    scales = {**(presets or {}), **stated}
    for run in runs:
        if run.floor is None and not run.identity:
            run.floor, run.reference = scales.get(run.env, (None, None))
