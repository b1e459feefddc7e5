"""A command line's overrides, as the values that each key takes. Counted before they are expanded."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from hydra.core.config_loader import ConfigLoader
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, RangeSweep
from hydra.errors import HydraException

from trpo_lab.config.schema import Execution
from trpo_lab.errors import UserError
from trpo_lab.execution.session import check_run_count


@dataclass(frozen=True)
class Grid:
    values: dict[str, list[Any]]
    """Without `seed`."""
    seeds: list[Any] | None
    for_hydra: tuple[str, ...]
    """Overrides that are not a key and its values."""

    def jobs(self) -> Iterator[dict[str, Any]]:
        for combination in itertools.product(*self.values.values()):
            yield dict(zip(self.values, combination, strict=True))


def parse(arguments: Sequence[str], loader: ConfigLoader | None) -> Grid:
    parsed = OverridesParser.create(config_loader=loader).parse_overrides(list(arguments))
    for_hydra = [each for each in parsed if each.is_delete() or each.package is not None]
    # As in Hydra, the last mention of a key wins.
    overrides = {each.key_or_group: each for each in parsed if each not in for_hydra}
    check_run_count(math.prod(_count(each) for each in overrides.values()))
    values = {key: _values(override) for key, override in overrides.items()}
    for key, listed in values.items():
        if not listed:
            raise UserError(f"{overrides[key].input_line} gives no values.")
        if overrides[key].is_sweep_override() and key.split(".")[0] in {"study", *Execution.model_fields}:
            raise UserError(f"'{key}' cannot be swept: give it one value.")
    seeds = None
    if "seed" in values:
        seeds = [seed for each in values.pop("seed") for seed in (each if isinstance(each, list) else [each])]
    check_run_count(math.prod(map(len, values.values())) * len(seeds or [0]))
    return Grid(values, seeds, tuple(str(each.input_line) for each in for_hydra))


def parse_filter(conditions: Sequence[str]) -> dict[str, list[Any]]:
    """Each is spelled like an override: `variant=trpo,clip`, `seed=range(5)`."""
    where: dict[str, list[Any]] = {}
    for condition in conditions:
        unreadable = UserError(f"--where takes KEY=VALUE or KEY=A,B as in a sweep, not '{condition[:100]}'.")
        try:
            grid = parse([condition], None)
        except HydraException, RecursionError, ValueError:
            raise unreadable from None
        if grid.for_hydra:
            raise unreadable
        ((key, values),) = (grid.values or {"seed": grid.seeds or []}).items()
        if key in where:
            raise UserError(f"--where names {key} twice. List its values once, as in {key}=A,B.")
        where[key] = values
    return where


def _count(override: Override) -> int:
    if not override.is_sweep_override():
        return 1
    if not override.is_discrete_sweep():
        raise UserError(
            f"{override.input_line} is not a list of values. It needs a sweeper such as Optuna's."
        )
    sweep = override._value
    if isinstance(sweep, RangeSweep):
        assert sweep.start is not None and sweep.stop is not None
        if sweep.step == 0:
            raise UserError(f"{override.input_line} has a step of 0.")
        return max(0, math.ceil((sweep.stop - sweep.start) / sweep.step))
    return sum(1 for _ in override.sweep_iterator())


def _values(override: Override) -> list[Any]:
    if not override.is_sweep_override():
        return [override.value()]
    return [Override._convert_value(each) for each in override.sweep_iterator()]
