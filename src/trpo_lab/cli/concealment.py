"""Takes secrets out of the command line and the config, before anything can write them down."""

import functools
import json
import operator
import os
import re
from contextlib import suppress
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException
from hydra.experimental.callback import Callback
from omegaconf import DictConfig, OmegaConf

from trpo_lab.config.references import decoded, names_a_secret, reference, revealed, stored
from trpo_lab.errors import UserError

_MARK = re.compile(r"TRPOLABBEGIN(\w+?)TRPOLABEND")


class ConcealSecrets(Callback):
    def on_multirun_start(self, config: DictConfig, **_: Any) -> None:
        _conceal_in_place(
            config, _plain(OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"]))
        )


def concealed_argument(argument: str) -> str:
    """As it was typed, unless it holds a secret. Then a reference stands there, and it still runs."""
    key, equals, text = argument.partition("=")
    if not equals or argument.startswith("-") or not ("env" in key or "://" in text or names_a_secret(key)):
        return argument
    try:
        override = OverridesParser.create().parse_override(argument)
    except HydraException:
        raise UserError(
            f"The value of '{key}' cannot be read. Quote a value with odd characters, as in \"{key}='…'\"."
        ) from None
    if override.is_sweep_override() and not override.is_choice_sweep():
        return argument
    given: Any = override.sweep_iterator() if override.is_sweep_override() else [override.value()]
    values = [Override._convert_value(value) for value in given]
    safe = stored(values, key)
    return (
        argument if "oc.env" not in repr(safe) or safe == values else f"{key}={','.join(map(_spelled, safe))}"
    )


def keeping_references(tree: dict[str, Any], resolved: dict[str, Any], *path: str) -> Any:
    """`resolved` at `path`, with a reference wherever `tree` took text from the environment."""
    value = _at(resolved, path)
    if "oc.env:" in repr(tree):
        if not OmegaConf.has_resolver("trpo_lab.mark"):
            OmegaConf.register_new_resolver("trpo_lab.mark", _mark)
        marked = _at(OmegaConf.create(_marking(tree)), path)
        value = _unmarked(_plain(marked, True), value, ".".join(path))
    return stored(value, path[-1])


def study_of(master: DictConfig) -> dict[str, Any]:
    """What its arms take from the environment is left to be resolved with each run's config."""
    study = _plain(master.study, True)
    _restore_references(_plain(master.study), study)
    return dict(stored(study))


def _restore_references(declared: Any, resolved: Any, in_settings: bool = False) -> None:
    for key, value in declared.items() if isinstance(declared, dict) else ():
        if isinstance(value, dict):
            _restore_references(value, resolved[key], in_settings or key == "settings")
        elif (in_settings or key in ("command", "reads")) and "oc.env:" in repr(value):
            resolved[key] = value


def _conceal_in_place(node: DictConfig, plain: dict[Any, Any], path: str = "") -> None:
    for key, value in plain.items():
        if isinstance(value, dict):
            _conceal_in_place(node[key], value, f"{path}.{key}")
        elif (safe := stored(value, f"{path}.{key}")) != value:
            node[key] = safe


def _mark(name: str, *default: Any) -> str | None:
    """`oc.env`, but for a variable that is set it gives a mark to find again."""
    if name in os.environ or not default:
        return f"TRPOLABBEGIN{name}TRPOLABEND"
    return None if default[0] is None else str(default[0])


def _marking(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _marking(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(_marking, value))
    return value.replace("oc.env:", "trpo_lab.mark:") if isinstance(value, str) else value


def _unmarked(marked: Any, real: Any, key: str) -> Any:
    if isinstance(marked, dict):
        return {name: _unmarked(inner, real[name], f"{key}.{name}") for name, inner in marked.items()}
    if isinstance(marked, list):
        return [_unmarked(*pair, key) for pair in zip(marked, real, strict=True)]
    if marked == real or not isinstance(marked, str):
        return real
    text = _MARK.sub(lambda found: reference(found[1]), marked)
    for form in (text, decoded(text)):
        with suppress(ValueError):
            if revealed(form, key) == real:
                return form
    raise UserError(
        f"{key} comes from an environment variable in a way that cannot be stored as a reference. "
        "Use ${oc.env:NAME} for text, or ${oc.decode:${oc.env:NAME}} for a value written as in JSON."
    )


def _at(tree: Any, path: tuple[str, ...]) -> Any:
    return functools.reduce(operator.getitem, path, tree)


def _plain(node: Any, resolve: bool = False) -> Any:
    return OmegaConf.to_container(node, resolve=resolve) if OmegaConf.is_config(node) else node


def _spelled(value: Any) -> str:
    if isinstance(value, dict):
        # A stored key such as `(int) 1` goes back to `1`.
        return (
            "{"
            + ",".join(f"{key.rpartition(') ')[2]}:{_spelled(inner)}" for key, inner in value.items())
            + "}"
        )
    if isinstance(value, list):
        return f"[{','.join(map(_spelled, value))}]"
    return QuotedString(value, Quote.single).with_quotes() if isinstance(value, str) else json.dumps(value)
