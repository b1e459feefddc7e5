"""The floor and reference that an environment's preset states, for runs that do not carry their own."""

from functools import cache

import yaml

from trpo_lab.spec.paths import CONF


@cache
def preset_scales() -> dict[str, tuple[float | None, float | None]]:
    presets = {
        path.stem: yaml.safe_load(path.read_bytes()).get("env", {}) for path in CONF.glob("env/*.yaml")
    }
    return {env: (preset.get("floor"), preset.get("reference")) for env, preset in presets.items()}
