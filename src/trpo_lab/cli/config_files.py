"""Checks each YAML file before Hydra builds it, and names the file in whatever is wrong with it."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import resources
from importlib.resources.abc import Traversable
from pathlib import Path

import yaml
from hydra._internal.config_repository import ConfigRepository
from hydra.core.object_type import ObjectType
from hydra.plugins.config_source import ConfigResult, ConfigSource
from omegaconf.errors import OmegaConfBaseException

from trpo_lab.config.limits import MAX_ALIASED_VALUES, MAX_NESTING
from trpo_lab.errors import UserError


@contextmanager
def checking_config_files() -> Iterator[None]:
    """Hydra has no hook for this, and every file that it composes passes through this one method."""
    load = ConfigRepository.load_config

    def checked(self: ConfigRepository, config_path: str) -> ConfigResult | None:
        file = _file_of(self._find_object_source(config_path, ObjectType.CONFIG), config_path)
        if file is None:
            return load(self, config_path)
        try:
            text = file.read_text(encoding="utf-8-sig")
            _check_shape(text)
            result = load(self, config_path)
            assert result is not None
            # Hydra overlooks a `# @package` line that follows a byte order mark.
            result.header = ConfigSource._get_header_dict(text)
        except (_BadShape, ValueError, yaml.YAMLError, OmegaConfBaseException) as error:
            raise UserError(f"{file}: {_cause(error)}") from None
        return result

    ConfigRepository.load_config = checked  # type: ignore[method-assign]
    try:
        yield
    finally:
        ConfigRepository.load_config = load  # type: ignore[method-assign]


def _file_of(source: ConfigSource | None, config_path: str) -> Traversable | None:
    if source is None or source.provider == "hydra" or source.scheme() not in ("file", "pkg"):
        return None
    folder = Path(source.path) if source.scheme() == "file" else resources.files(source.path)
    return folder / source._normalize_file_name(config_path)


def _cause(error: Exception) -> str:
    if isinstance(error, UnicodeDecodeError | yaml.reader.ReaderError):
        return "expected UTF-8 text with no control characters. If it is UTF-16 or Latin-1, save it as UTF-8."
    if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
        at, words = error.problem_mark, ", ".join(filter(None, [error.context, error.problem]))
        return f"line {at.line + 1}, column {at.column + 1} is not valid YAML: {words}."
    if isinstance(error, OmegaConfBaseException):
        where = f"'{error.full_key}' cannot be read: " if error.full_key else ""
        return where + str(error).splitlines()[0]
    return " ".join(str(error).split())


class _BadShape(Exception):
    pass


@dataclass
class _Node:
    """A value, measured as it will be once its aliases are written out."""

    anchor: str | None = None
    is_mapping: bool = False
    values: int = 1
    depth: int = 0
    children: int = 0
    key: str = ""
    """Of the entry that is being read."""


@functools.cache
def _check_shape(text: str) -> None:
    """From the parser's events, which need no recursion and expand nothing."""
    parents: list[_Node] = []
    anchors: dict[str | None, _Node] = {}
    aliased = 0
    for event in yaml.parse(text, yaml.SafeLoader):
        if isinstance(event, yaml.NodeEvent) and not parents and not _may_be_whole_file(event):
            raise _BadShape("expected `key: value` lines, and found a single value.")
        if isinstance(event, yaml.CollectionStartEvent):
            parents.append(_Node(event.anchor, isinstance(event, yaml.MappingStartEvent), depth=1))
            _check_depth(len(parents), parents, event)
            continue
        if isinstance(event, yaml.CollectionEndEvent):
            node = parents.pop()
            anchors[node.anchor] = node
        elif isinstance(event, yaml.ScalarEvent):
            node = anchors[event.anchor] = _Node()
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                raise _BadShape(
                    f"{_place(parents, event)} uses *{event.anchor}. Expected the alias of a value "
                    "that ends above it."
                )
            node = anchors[event.anchor]
            aliased += node.values
            if aliased > MAX_ALIASED_VALUES:
                raise _BadShape(
                    f"at {_place(parents, event)} its aliases stand for {aliased:,} values, and the limit "
                    f"is {MAX_ALIASED_VALUES:,}. Pass large data as a file."
                )
            _check_depth(len(parents) + node.depth, parents, event)
        else:
            continue
        if parents:
            _add(parents[-1], node, event)


def _may_be_whole_file(event: yaml.NodeEvent) -> bool:
    """OmegaConf would parse a lone string as YAML in its turn, unchecked."""
    return not isinstance(event, yaml.ScalarEvent) or event.value in ("", "~", "null")


def _add(parent: _Node, child: _Node, event: yaml.Event) -> None:
    if parent.is_mapping and parent.children % 2 == 0:
        parent.key = event.value if isinstance(event, yaml.ScalarEvent) else "?"
    parent.children += 1
    parent.values += child.values
    parent.depth = max(parent.depth, child.depth + 1)


def _check_depth(depth: int, parents: list[_Node], event: yaml.Event) -> None:
    if depth > MAX_NESTING:
        raise _BadShape(
            f"{_place(parents, event)} is nested {depth} deep or more, and the limit is {MAX_NESTING}."
        )


def _place(parents: list[_Node], event: yaml.Event) -> str:
    keys = [parent.key for parent in parents if parent.key]
    line = f"line {event.start_mark.line + 1}"
    return f"'{'.'.join(keys[:6])}' ({line})" if keys else line
