"""A study, as the rest of the command line changes it."""

from collections.abc import Mapping
from typing import Any

from trpo_lab.config.parameters import flatten
from trpo_lab.errors import UserError
from trpo_lab.study.declaration import Study, parse_study

_SET_BY_THE_STUDY = {"env": "environments", "seed": "seeds"}


def overridden_study(declared: dict[str, Any], asked: Mapping[str, list[Any]]) -> Study:
    """Every arm of the result holds all its own settings, under flat keys."""
    study = parse_study(declared, any(key.startswith("study.") for key in asked)).model_dump()
    shared = dict(flatten(study.pop("settings")))
    for name, arm in study["arms"].items():
        arm["settings"] = shared | dict(flatten(arm["settings"]))
        for key in _SET_BY_THE_STUDY.keys() & arm["settings"].keys():
            raise UserError(f"The arm '{name}' sets {key}. All arms share study.{_SET_BY_THE_STUDY[key]}.")
    for key, values in asked.items():
        if key.startswith("study."):
            continue  # Hydra has applied it; it is here so that the report tells of it
        if key in _SET_BY_THE_STUDY:
            listed = [item for value in values for item in (value if isinstance(value, list) else [value])]
            study[_SET_BY_THE_STUDY[key]] = listed
        elif len(values) == 1:
            _pin(study, key, values[0])
        else:
            _replace_grids(study, key, values)
    study["environments"] = list(dict.fromkeys(map(str, study["environments"])))
    return parse_study(study, overridden=True)


def _pin(study: dict[str, Any], key: str, value: Any) -> None:
    """An arm that varies the key now does so around this value."""
    for arm in study["arms"].values():
        arm["settings"][key] = value
        if arm["tune"] == key:
            arm.update(tune=None, grid=None)
        _list_values(arm, key, None)


def _varies(arm: dict[str, Any], key: str) -> bool:
    return key in arm["vary"] if isinstance(arm["vary"], list) else key == arm["vary"]


def _list_values(arm: dict[str, Any], key: str, values: list[Any] | None) -> None:
    if arm["vary"] == key:
        arm["values"] = values
    elif _varies(arm, key):
        arm["values"] = {name: each for name, each in ((arm["values"] or {}) | {key: values}).items() if each}


def _replace_grids(study: dict[str, Any], key: str, values: list[Any]) -> None:
    arms = [arm for arm in study["arms"].values() if key == arm["tune"] or _varies(arm, key)]
    if not arms:
        raise UserError(
            f"No arm of the study {study['name']} tunes or varies {key}, so it takes one value, not "
            f"{len(values)}. Run the study once for each, or add arms to it."
        )
    values = [value for position, value in enumerate(values) if value not in values[:position]]
    for arm in arms:
        if _varies(arm, key):
            _list_values(arm, key, values)
            arm.update({"tune": None, "grid": None} if arm["tune"] == key else {})
        else:
            arm.update(grid=values)
