"""From a composed config to the settings that its method really reads."""

import functools
import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, get_args

from pydantic import BaseModel, TypeAdapter, ValidationError

from trpo_lab.config import schema
from trpo_lab.config.declarations import (
    DECLARATIONS,
    OWN,
    OWN_LOSS,
    PART_GROUPS,
    TYPES,
    Declared,
    built_in_parts,
    is_own,
)
from trpo_lab.config.parameters import Parameters, flatten
from trpo_lab.config.run import Role, RunSpec
from trpo_lab.errors import UserError, nearest

if TYPE_CHECKING:
    from trpo_lab.envs.trial import EnvInfo

GROUPS = (*PART_GROUPS, "env", "recipe", "study")

_ROLES: dict[str, Role] = {
    "variant": "update",
    "solver": "update",
    "constraint": "region",
    "schedule": "schedule",
    "probe": "probe",
}
_MAY_BE_NULL = (
    "env.floor",
    "env.reference",
    "eval.every",
    "stop.patience",
    "max_grad_norm",
    "critic.max_grad_norm",
    "critic.clip",
    "normalize.reward_limit",
)


@dataclass(frozen=True)
class Config:
    """One job's config, as Hydra composed it."""

    tree: dict[str, Any]
    choices: dict[str, str | None]
    """The option chosen from each group."""
    defaults: dict[str, dict[str, Any]]
    """Each part's settings as its YAML gives them, before any override."""


@dataclass(frozen=True)
class Resolved:
    parameters: Parameters
    spec: RunSpec
    unread_because: dict[str, str]
    """For each key or group that is not read, the setting that is the reason."""

    def why_unread(self, key: str) -> str | None:
        if key in self.parameters:
            return None
        return self.unread_because.get(key) or self.unread_because.get(key.partition(".")[0])


def shared_settings(config: Config) -> schema.Settings:
    """All of them, whether or not the method reads them."""
    outside = {*GROUPS, "seed", *schema.Execution.model_fields} - {"env", "device"}
    given = {key: value for key, value in config.tree.items() if key not in outside}
    settings, flat = validated(schema.Settings, given), dict(flatten(given))
    for key in _keys(schema.Settings):
        if flat.get(key) is None and key not in (*_MAY_BE_NULL, "env.kwargs"):
            raise UserError(f"The setting '{key}' needs a value.")
    return settings


def execution_settings(tree: dict[str, Any], experiment: str | None) -> schema.Execution:
    """`experiment` serves where the config names none."""
    given = {key: tree[key] for key in schema.Execution.model_fields if key in tree}
    return validated(
        schema.Execution, given | ({"experiment": experiment} if given.get("experiment") is None else {})
    )


def resolve(config: Config, settings: schema.Settings, task: EnvInfo) -> Resolved:
    unused = [name for name in ("wrappers", "info") if not getattr(settings.env, name)]
    # A GPU gives other bits, so it is part of the identity.
    left_out: Any = {"env": {"id", "floor", "reference", *unused}, "device": settings.device == "cpu"}
    flat = {"env": settings.env.id, **dict(flatten(settings.model_dump(exclude=left_out)))}
    groups, reads = _groups_in_use(config)
    for group in groups:
        flat |= {group: config.choices[group], **_own_settings(config, group)}

    unread = _unread_because(config, groups, reads, settings, task)
    parameters = {key: value for key, value in flat.items() if key not in unread}
    unread |= {group: f"{group}={config.choices[group]}" for group in groups}
    with_code = [group for group in groups if group != "variant" or "solver" not in groups]
    parts = {_ROLES[group]: _part(group, config.tree[group], parameters) for group in with_code}
    if config.tree["variant"].get("target") == OWN_LOSS:
        parts |= _split_loss(parts["update"], parameters)
    _check_models(settings, task, "probe" in parts)
    if settings.advantage == "returns" and task.shape.max_steps is None:
        raise UserError(
            f"advantage=returns needs whole episodes, and {settings.env.id} has no time limit. "
            "Set one with env.kwargs.max_episode_steps=1000."
        )
    if "probe" in parts and "region" not in parts:
        raise UserError(f"probe={flat['probe']} needs a region, and variant={flat['variant']} has none.")
    return Resolved(parameters, RunSpec.of(parameters, parts, 0), unread)


def _split_loss(update: dict[str, Any], parameters: Parameters) -> dict[Role, dict[str, Any]]:
    """The epochs and the optimiser are this package's to run. The loss gets the other settings."""
    ours = [
        key for key in update["reads"] if key in ("lr", "optimizer", "variant.epochs", "variant.minibatch")
    ]
    theirs = [key for key in update["reads"] if key not in (*ours, "variant.loss")]
    return {
        "update": update | {"reads": ours},
        "loss": {"target": parameters["variant.loss"], "reads": theirs},
    }


def _check_models(settings: schema.Settings, task: EnvInfo, is_probed: bool) -> None:
    for name, network in (("policy", settings.policy), ("critic", settings.critic)):
        if network and network.model == "cnn" and len(task.shape.observation_shape) not in (2, 3):
            raise UserError(
                f"{name}.model=cnn needs images, and the observations of {settings.env.id} have the shape "
                f"{task.shape.observation_shape}."
            )
        if network and network.model == "gru" and not network.hidden:
            raise UserError(f"{name}.model=gru needs a layer in {name}.hidden: the first is the GRU.")
    if is_probed and (settings.policy.model != "mlp" or (task.shape.masked and settings.policy.masks)):
        raise UserError(
            "A probe solves the task's table, so it needs policy.model=mlp and policy.masks=false."
        )


def _part(group: str, node: dict[str, Any], parameters: Parameters) -> dict[str, Any]:
    name = f"{group}={parameters[group]}"
    if not node.get("target"):
        raise UserError(f"{name} needs a `target: module:name` in its YAML.")
    reads = [key for key in node.get("reads", ()) if key not in PART_GROUPS]
    if absent := [key for key in reads if key not in parameters]:
        raise UserError(f"{name} reads '{absent[0]}', which this run does not have.")
    reads += [key for key in parameters if key.startswith(f"{group}.")]
    words = [key.rpartition(".")[2] for key in reads]
    if twice := [word for word in words if words.count(word) > 1]:
        raise UserError(f"{name} reads two settings that end in '{twice[0]}'.")
    return {"target": node["target"], "reads": reads}


def seeds_of(value: Any) -> list[int]:
    seeds: list[int] = _checked("seed", list[schema.Seed], value if isinstance(value, list) else [value])
    if not seeds:
        raise UserError("seed=[] asks for no runs. Give an integer or a list, such as seed=[0,1,2].")
    return list(dict.fromkeys(seeds))


def unknown_key(key: str, also: Iterable[str] = ()) -> UserError:
    known = [*GROUPS, "seed", *_keys(schema.Settings), *_keys(schema.Execution), *also]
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


def _unread_because(
    config: Config, groups: list[str], reads: set[str], settings: schema.Settings, task: EnvInfo
) -> dict[str, str]:
    variant = f"variant={config.choices['variant']}"
    method = f"solver={config.choices['solver']}" if "solver" in groups else variant
    because = {key: method for key in ("lr", "optimizer") if key not in reads}
    because |= {
        key: method
        for key, of in (("lr_final_fraction", "lr"), ("max_grad_norm", "optimizer"))
        if of not in reads
    }
    if "solver" not in groups:
        because["solver"] = variant
    if "constraint" not in groups:
        because |= dict.fromkeys(["constraint", "schedule", "delta"], method)
    for group in groups:
        because |= dict.fromkeys(config.tree[group].get("ignores", ()), f"{group}={config.choices[group]}")
    if settings.advantage != "gae":
        because["gae_lambda"] = f"advantage={settings.advantage}"
    if settings.advantage == "returns":
        because |= dict.fromkeys(["rollout.steps", *_keys(schema.Critic, "critic.")], "advantage=returns")
    networks = {"policy": settings.policy} | (
        {"critic": settings.critic} if settings.critic and settings.advantage != "returns" else {}
    )
    for name, network in networks.items():
        if network.own_target:
            because |= {
                f"{name}.{key}": f"{name}.model={network.model}" for key in ("hidden", "activation", "init")
            }
        elif network.model == "mlp" and not network.hidden:
            because[f"{name}.activation"] = f"{name}.hidden=[]"
            because |= {f"{name}.init": f"{name}.hidden=[]"} if network.init != "xavier" else {}
    if not any(network.model == "gru" or network.own_target for network in networks.values()):
        because["rollout.sequence"] = f"policy.model={settings.policy.model}"
    if not settings.normalize.observations:
        because["normalize.observation_limit"] = "normalize.observations=false"
    if not task.shape.masked:
        because["policy.masks"] = f"env={settings.env.id}"
    if not task.needs_scaling:
        because["normalize.actions"] = f"env={settings.env.id}"
    if task.shape.choices is not None:
        because["policy.log_std"] = f"env={settings.env.id}"
    if task.shape.max_steps is not None:
        because["eval.max_steps"] = f"env={settings.env.id}"
    return because


def _own_settings(config: Config, group: str) -> Parameters:
    node, types = config.tree[group], {}
    target, declared = node.get("target", "trpo_lab."), node.get(OWN)
    if is_own(target):
        types = {name: TYPES.get(type(value).__name__, Any) for name, value in config.defaults[group].items()}
    elif declared is None and "target" in node:  # a user's own defaults for a built-in part
        declared = next(
            (each.get(OWN) for each in built_in_parts().values() if each.get("target") == target), None
        )
    types |= _declared_types(f"{group}.{OWN}", json.dumps(declared or {}))
    for name in sorted(node.keys() - {*types, *DECLARATIONS}):
        # A preset may hold settings for a built-in part other than the one chosen.
        if not any(name in each.get(OWN, ()) for each in built_in_parts().values()):
            raise unknown_key(f"{group}.{name}", [f"{group}.{known}" for known in types])
    if missing := types.keys() - node.keys():
        raise UserError(f"{group}={config.choices[group]} needs a value for {group}.{min(missing)}.")
    return {f"{group}.{name}": _checked(f"{group}.{name}", kind, node[name]) for name, kind in types.items()}


@functools.cache
def _declared_types(key: str, declarations: str) -> dict[str, Any]:
    return {
        name: each.annotation
        for name, each in _checked(key, dict[str, Declared], json.loads(declarations)).items()
    }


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
            f"'{key}' is a section, not one setting. {nearest(key + '.', _keys(schema.Settings))}"
        )
    reason = (
        problem["msg"]
        .removeprefix("Value error, ")
        .replace("Input should", "it should")
        .replace("tuple", "list")
        .replace("Tuple", "List")
    )
    return UserError(f"{key} cannot be {problem['input']!r}: {reason}.")


def _keys(model: type[BaseModel], prefix: str = "") -> list[str]:
    keys = []
    for name, field in model.model_fields.items():
        inner: Any = field.annotation
        sections = [
            each
            for each in (inner, *get_args(inner))
            if isinstance(each, type) and issubclass(each, BaseModel)
        ]
        keys += _keys(sections[0], f"{prefix}{name}.") if sections else [prefix + name]
    return keys
