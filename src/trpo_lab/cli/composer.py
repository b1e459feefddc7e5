"""Each job's config as plain data. Hydra composes once for each set of group choices, not once a job."""

import copy
import functools
import re
from collections.abc import Mapping
from typing import Any

from hydra.core.config_loader import ConfigLoader
from hydra.core.override_parser.types import Quote, QuotedString
from omegaconf import DictConfig, OmegaConf

from trpo_lab.cli.concealment import keeping_references
from trpo_lab.cli.interpolation import resolving
from trpo_lab.config.declarations import DECLARATIONS, PART_GROUPS, completed, is_own
from trpo_lab.config.parameters import flatten
from trpo_lab.config.references import stored
from trpo_lab.config.resolve import GROUPS, Config, unknown_key
from trpo_lab.errors import UserError, nearest

OFF_BY_DEFAULT = ("recipe", "probe", "study")
_CHOSEN_ENV = "${hydra:runtime.choices.env}"


class HydraComposer:
    def __init__(self, loader: ConfigLoader, master: DictConfig, always: tuple[str, ...] = ()) -> None:
        """`always` holds the overrides that only Hydra can apply: deletions and packages."""
        self._loader, self._master, self._always = loader, master, always
        self._composed = functools.cache(self._compose_groups)
        self._compose = functools.cache(lambda overrides: _config_of(self._composed(overrides)))
        self._options = functools.cache(loader.get_group_options)

    def __call__(self, overrides: Mapping[str, Any]) -> Config:
        groups = {key: value for key, value in overrides.items() if self.is_group(key, value)}
        chosen = [
            self._group_override(group, choice)
            for group, choice in groups.items()
            if choice is not None or group not in OFF_BY_DEFAULT
        ]
        base = self._compose(tuple(sorted(chosen)))
        values = stored({key: value for key, value in overrides.items() if key not in groups})
        defaults = {group: self._own_settings(base, group) for group in base.defaults}
        tree = copy.deepcopy(base.tree)
        for key, value in flatten(values):
            group, _, name = key.partition(".")
            if key == "env.id":
                raise UserError(f"env.id would keep another environment's preset. Write env={value}.")
            if group in PART_GROUPS and name not in defaults.get(group, ()):
                self._check_some_option_has(group, key)
            else:
                _assign(tree, key, value)
        if "${" in repr(tree):
            with resolving(self._composed(tuple(sorted(chosen)))):
                tree = _resolved(tree, defaults)
        self._drop_foreign_scale(tree["env"], base.choices["env"], dict(flatten(values)))
        return Config(tree, base.choices, defaults)

    def _drop_foreign_scale(self, env: dict[str, Any], choice: str | None, given: dict[str, Any]) -> None:
        """A preset's floor and reference are those of the task with the preset's own kwargs."""
        if env.get("kwargs") or env.get("wrappers"):
            preset = self._compose((self._group_override("env", choice),)).tree
            if "${" in repr(preset["env"]):
                with resolving(self._master):
                    preset = _resolved(preset, {})
            untyped = [end for end in ("floor", "reference") if f"env.{end}" not in given]
            is_inherited = all(env[end] == preset["env"][end] for end in untyped)
            if is_inherited and any(env[key] != preset["env"][key] for key in ("kwargs", "wrappers")):
                env.update(dict.fromkeys(untyped))

    def is_group(self, key: str, value: Any = None) -> bool:
        return not isinstance(value, dict) and "." not in key and bool(key in GROUPS or self._options(key))

    def _own_settings(self, config: Config, group: str) -> dict[str, Any]:
        """Without what a preset adds for a built-in part, which a user's part must not be given."""
        if not is_own(config.tree[group].get("target", "trpo_lab.")):
            return config.defaults[group]
        return self._compose((self._group_override(group, config.choices[group]),)).defaults[group]

    def _group_override(self, group: str, choice: Any) -> str:
        if group != "env" and choice not in self._options(group):
            raise unknown_choice(group, choice, self._options(group))
        added = "" if group in GROUPS else "+"
        return f"{added}{group}={QuotedString(str(choice), Quote.single).with_quotes()}"

    def _compose_groups(self, overrides: tuple[str, ...]) -> DictConfig:
        return self._loader.load_sweep_config(self._master, [*overrides, *self._always])

    def _check_some_option_has(self, group: str, key: str) -> None:
        """A setting of another variant, solver or schedule is left unread. One that none has is a mistake."""
        configs = [self._compose((self._group_override(group, option),)) for option in self._options(group)]
        known = [f"{group}.{name}" for config in configs for name in config.defaults[group]]
        if key not in known:
            raise unknown_key(key, known)


def _config_of(composed: DictConfig) -> Config:
    choices = composed.hydra.runtime.choices
    keys = [str(key) for key in composed if key not in ("hydra", "study")]
    tree = stored(as_dict(OmegaConf.masked_copy(composed, keys)))
    tree["variant"] = completed(tree["variant"])
    if tree["env"]["id"] == _CHOSEN_ENV:
        tree["env"]["id"] = choices["env"]
    defaults = {
        group: {name: value for name, value in tree[group].items() if name not in DECLARATIONS}
        for group in PART_GROUPS
        if group in tree
    }
    return Config(tree, {group: choices.get(group) for group in GROUPS}, defaults)


def _resolved(tree: dict[str, Any], defaults: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """Free-form settings keep references. A number or a choice is checked and reported, so it is a value."""
    resolved = as_dict(OmegaConf.create(tree), resolve=True)
    texts = [
        (group, name)
        for group in defaults
        for name, value in defaults[group].items()
        if not isinstance(value, int | float)
    ]
    for section, name in [("env", "kwargs"), ("env", "wrappers"), *texts]:
        if name in tree[section]:
            resolved[section][name] = keeping_references(tree, resolved, section, name)
    return resolved


def unknown_choice(group: str, choice: Any, options: list[str]) -> UserError:
    return UserError(
        f"There is no {group} '{choice}'. {nearest(str(choice), options)} Choices: {', '.join(options)}."
    )


def as_dict(config: DictConfig, resolve: bool = False) -> dict[str, Any]:
    return {str(key): value for key, value in dict(OmegaConf.to_container(config, resolve=resolve)).items()}  # type: ignore[arg-type]


def _assign(tree: dict[str, Any], key: str, value: Any) -> None:
    """As Hydra does: a number picks from a list, and a dictionary is merged into the one that is there."""
    node: Any = tree
    *parents, last = key.split(".")
    for word in parents:
        place = _place(node, word, key)
        node = node.setdefault(place, {}) if isinstance(node, dict) else node[place]
    _merge(node, _place(node, last, key), value)


def _place(node: Any, word: str, key: str) -> Any:
    if isinstance(node, dict):
        return typed if (typed := f"(int) {word}") in node else word
    if not isinstance(node, list):
        raise unknown_key(key)
    if not re.fullmatch(r"-?\d+", word) or not -len(node) <= int(word) < len(node):
        raise UserError(f"{key} is not there: the list {node} has {len(node)} entries, counted from 0.")
    return int(word)


def _merge(node: Any, place: Any, value: Any) -> None:
    held = node.get(place) if isinstance(node, dict) else node[place]
    if isinstance(held, dict) and isinstance(value, dict):
        for name, inner in value.items():
            _merge(held, name, inner)
    else:
        node[place] = value
