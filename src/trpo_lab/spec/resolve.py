"""From a composed config to the settings that its method really reads."""

import functools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, TypeAdapter, ValidationError

from trpo_lab.errors import UserError, nearest
from trpo_lab.spec import schema
from trpo_lab.spec.run import Part, Settings, section

if TYPE_CHECKING:
    from trpo_lab.envs.trial import EnvInfo

PART_GROUPS = ("variant", "solver", "constraint", "schedule", "probe")
GROUPS = (*PART_GROUPS, "env", "recipe", "study")
DECLARATIONS = ("target", "reads", "ignores")
"""Keys of a part's YAML that describe the part, and are not its settings."""

_ROLES = {"variant": "update", "solver": "update", "constraint": "region"}
_USER_TYPES = {float: schema.Number, int: schema.Whole, bool: bool, str: str}


@dataclass(frozen=True)
class Config:
    """One job's config, as plain data."""

    tree: dict[str, Any]
    choices: dict[str, str | None]
    """The option chosen from each group."""
    defaults: dict[str, dict[str, Any]]
    """Each part's settings as its YAML gives them, before any override."""


@dataclass(frozen=True)
class Resolved:
    settings: Settings
    parts: dict[str, Part]
    blame: dict[str, str]
    """For each key or group that is not read, the setting that is the reason."""

    def why_unread(self, key: str) -> str | None:
        if key in self.settings:
            return None
        return self.blame.get(key) or self.blame.get(key.partition(".")[0])


def training_settings(config: Config) -> schema.Training:
    outside = {*GROUPS, "seed", *schema.Execution.model_fields} - {"env"}
    return validated(
        schema.Training, {key: value for key, value in config.tree.items() if key not in outside}
    )


def execution_settings(tree: dict[str, Any]) -> schema.Execution:
    return validated(
        schema.Execution, {key: tree[key] for key in schema.Execution.model_fields if key in tree}
    )


def resolve(config: Config, training: schema.Training, task: EnvInfo) -> Resolved:
    values, shape = training.model_dump(), task.shape
    env = values.pop("env")
    flat = {"env": env["id"], **{f"env.kwargs.{name}": value for name, value in env["kwargs"].items()}}
    flat |= dict(flatten(values))
    if config.tree["device"] != "cpu":
        flat["device"] = config.tree["device"]  # a GPU gives other bits, so it is part of the identity
    groups, reads = _groups_in_use(config)
    for group in groups:
        flat |= {group: config.choices[group], **_own_settings(config, group)}

    blame = _blame(config, groups, reads, training, task)
    settings = {key: value for key, value in flat.items() if key not in blame}
    blame |= {group: f"{group}={config.choices[group]}" for group in groups if group in PART_GROUPS}
    parts = {}
    for group in groups:
        if target := config.tree[group].get("target"):
            shared = [key for key in config.tree[group].get("reads", ()) if key not in PART_GROUPS]
            for key in shared:
                if key not in settings:
                    raise UserError(f"{group}={settings[group]} reads '{key}', which this run does not have.")
            own = [f"{group}.{name}" for name in section(settings, group)]
            keywords = [key.rpartition(".")[2] for key in (*shared, *own)]
            if twice := [word for word in keywords if keywords.count(word) > 1]:
                raise UserError(f"{group}={settings[group]} reads two settings that end in '{twice[0]}'.")
            parts[_ROLES.get(group, group)] = Part(target, (*shared, *own))
        elif group != "variant" or "solver" not in groups:
            raise UserError(f"{group}={settings[group]} needs a `target: module:name` in its YAML.")
    if training.advantage == "returns" and shape.max_steps is None:
        raise UserError(
            f"advantage=returns needs whole episodes, and {env['id']} has no time limit. "
            "Set one with env.kwargs.max_episode_steps=1000."
        )
    if "probe" in parts and "region" not in parts:
        raise UserError(
            f"probe={settings['probe']} needs a region, and variant={settings['variant']} has none."
        )
    return Resolved(settings, parts, blame)


def seeds_of(value: Any) -> list[int]:
    seeds = _checked("seed", list[schema.Seed], value if isinstance(value, list) else [value])
    if not seeds:
        raise UserError("seed=[] asks for no runs. Give an integer or a list, such as seed=[0,1,2].")
    return list(dict.fromkeys(seeds))


def flatten(tree: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """An environment's kwarg stays whole: its own keys may be numbers, or hold dots."""
    for name, value in tree.items():
        if isinstance(value, dict) and not f"{prefix}{name}".startswith("env.kwargs."):
            yield from flatten(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def unknown_key(key: str, also: Iterable[str] = ()) -> UserError:
    known = [*GROUPS, "seed", *_keys(schema.Training), *_keys(schema.Execution), *also]
    return UserError(f"There is no setting '{key}'. {nearest(key, known)}")


def validated[Model: BaseModel](model: type[Model], values: dict[str, Any]) -> Model:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise _refusal(error) from None


def _groups_in_use(config: Config) -> tuple[list[str], set[str]]:
    groups, reads = ["variant"], set(config.tree["variant"].get("reads", ()))
    if "solver" in reads:
        groups.append("solver")
        reads |= set(config.tree["solver"].get("reads", ()))
    if "constraint" in reads:
        groups += ["constraint", "schedule"]
    if config.choices.get("probe"):
        groups.append("probe")
    return groups, reads


def _blame(
    config: Config, groups: list[str], reads: set[str], training: schema.Training, task: EnvInfo
) -> dict[str, str]:
    variant = f"variant={config.choices['variant']}"
    method = f"solver={config.choices['solver']}" if "solver" in groups else variant
    blame = {key: method for key in ("lr", "optimizer") if key not in reads}
    if "solver" not in groups:
        blame["solver"] = variant
    if "constraint" not in groups:
        blame |= dict.fromkeys(["constraint", "schedule", "delta"], method)
    for group in groups:
        blame |= dict.fromkeys(config.tree[group].get("ignores", ()), f"{group}={config.choices[group]}")
    if training.advantage != "gae":
        blame["gae_lambda"] = f"advantage={training.advantage}"
    if training.advantage == "returns":
        blame |= dict.fromkeys(["rollout.steps", *_keys(schema.Critic, "critic.")], "advantage=returns")
    if not training.policy.hidden:
        blame["policy.init"] = "policy.hidden=[]"
    if not task.needs_scaling:
        blame["normalize.actions"] = f"env={training.env.id}"
    if task.shape.choices is not None:
        blame["policy.log_std"] = f"env={training.env.id}"
    if task.shape.max_steps is not None:
        blame["eval.max_steps"] = f"env={training.env.id}"
    return blame


def _own_settings(config: Config, group: str) -> Settings:
    node = config.tree[group]
    types = schema.OWN_SETTINGS.get(node.get("target"))
    if types is None:
        types = {name: _USER_TYPES.get(type(value), Any) for name, value in config.defaults[group].items()}
    # A preset may hold settings for a built-in part other than the one chosen.
    if strange := node.keys() - {*types, *DECLARATIONS}.union(*schema.OWN_SETTINGS.values()):
        raise unknown_key(f"{group}.{min(strange)}", [f"{group}.{name}" for name in types])
    if missing := types.keys() - node.keys():
        raise UserError(f"{group}={config.choices[group]} needs a value for {group}.{min(missing)}.")
    return {f"{group}.{name}": _checked(f"{group}.{name}", kind, node[name]) for name, kind in types.items()}


def _checked(key: str, kind: Any, value: Any) -> Any:
    try:
        return _adapter(kind).validate_python(value)
    except ValidationError as error:
        raise _refusal(error, key) from None


@functools.cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def _refusal(error: ValidationError, key: str | None = None) -> UserError:
    problem = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    key = key or ".".join(part for part in problem["loc"] if isinstance(part, str))
    if problem["type"] == "extra_forbidden":
        inner = dict(flatten({key: problem["input"]}))
        return unknown_key(next(iter(inner), key))
    if problem["type"] == "missing":
        return UserError(f"The setting '{key}' needs a value.")
    if problem["type"] == "model_type":
        return UserError(
            f"'{key}' is a section, not one setting. {nearest(key + '.', _keys(schema.Training))}"
        )
    reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    return UserError(f"{key} cannot be {problem['input']!r}: {reason}.")


def _keys(model: type[BaseModel], prefix: str = "") -> list[str]:
    keys = []
    for name, field in model.model_fields.items():
        inner: Any = field.annotation
        is_section = isinstance(inner, type) and issubclass(inner, BaseModel)
        keys += _keys(inner, f"{prefix}{name}.") if is_section else [prefix + name]
    return keys
