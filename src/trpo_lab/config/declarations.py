"""What a variant, solver, region or schedule says in its YAML of the settings that are its own."""

import functools
import re
from typing import Annotated, Any, Literal

import yaml
from pydantic import Field

from trpo_lab.config.paths import CONF
from trpo_lab.config.schema import Number, Section, Whole

PART_GROUPS = ("variant", "solver", "constraint", "schedule", "probe")
OWN = "_settings_"
DECLARATIONS = ("target", "reads", "ignores", OWN)
"""Keys of a part's YAML that describe the part, and are not its settings."""

OWN_LOSS = "trpo_lab.core.updates.own_loss:descend"

TYPES: dict[str, Any] = {"float": Number, "int": Whole, "bool": bool, "str": str}
_END = r"\s*(-?(?:inf|\d+(?:\.\d*)?(?:e[+-]?\d+)?))\s*"
_RANGE = rf"^([\[(]){_END},{_END}([\])])$"


class Declared(Section):
    type: Literal["float", "int", "bool", "str"]
    range: Annotated[str, Field(pattern=_RANGE)] | None = None
    """An interval, such as `(0, 1]`."""
    means: str = ""

    @functools.cached_property
    def annotation(self) -> Any:
        if self.type not in ("float", "int") or not (found := re.match(_RANGE, self.range or "")):
            return TYPES[self.type]
        opening, low, high, closing = found.groups()
        ends = {"ge" if opening == "[" else "gt": low, "le" if closing == "]" else "lt": high}
        bounds: dict[str, Any] = {
            name: int(end) if end.isdigit() else float(end) for name, end in ends.items() if "inf" not in end
        }
        return Annotated[TYPES[self.type], Field(**bounds)]


def is_own(target: str) -> bool:
    """Whether the part's settings are those that a user's YAML gives."""
    return target == OWN_LOSS or not target.startswith("trpo_lab.")


def completed(variant: dict[str, Any]) -> dict[str, Any]:
    """One that names only a loss gets PPO's way of descending it."""
    if "loss" not in variant or "target" in variant:
        return variant
    ppo, shared = built_in_parts()["variant=ppo"], ("epochs", "minibatch")
    return (
        {name: ppo[name] for name in shared}
        | variant
        | {
            "target": OWN_LOSS,
            "reads": list(dict.fromkeys([*ppo["reads"], *variant.get("reads", ())])),
            OWN: {name: ppo[OWN][name] for name in shared} | variant.get(OWN, {}),
        }
    )


@functools.cache
def built_in_parts() -> dict[str, dict[str, Any]]:
    """Each one's section of its YAML, by `group=name`."""
    parts = {}
    for group in PART_GROUPS:
        for path in sorted(CONF.glob(f"{group}/*.yaml")):
            tree = yaml.safe_load(path.read_bytes())
            parts[f"{group}={path.stem}"] = tree.get(group, tree)
    return parts
