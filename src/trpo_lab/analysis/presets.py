"""The floor and reference that an environment's preset states, for runs that do not carry their own."""

from functools import cache
from pathlib import Path

import yaml

_PACKAGE = Path(__file__).parents[1]
# A wheel holds the configs inside the package; a checkout, beside src/.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parents[1] / "conf"


@cache
def preset_scales() -> dict[str, tuple[float | None, float | None]]:
    presets = {
        path.stem: yaml.safe_load(path.read_bytes()).get("env", {}) for path in CONF.glob("env/*.yaml")
    }
    return {env: (preset.get("floor"), preset.get("reference")) for env, preset in presets.items()}
