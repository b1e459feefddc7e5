"""The setting in which a config's `${…}` are resolved."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from hydra.core.hydra_config import HydraConfig
from omegaconf import Container, DictConfig, OmegaConf
from omegaconf.errors import InterpolationResolutionError

from trpo_lab.config.limits import MAX_INTERPOLATIONS


@contextmanager
def resolving(composed: DictConfig) -> Iterator[None]:
    """`${hydra:…}` works, as inside a Hydra job, and references that multiply are cut short."""
    holder, counter = HydraConfig.instance(), itertools.count()
    before, was_readonly = holder.cfg, OmegaConf.is_readonly(composed.hydra)
    follow = Container._resolve_interpolation_from_parse_tree

    def counted(*arguments: Any, **keywords: Any) -> Any:
        if next(counter) >= MAX_INTERPOLATIONS:
            raise InterpolationResolutionError(
                f"The config's references lead to more than {MAX_INTERPOLATIONS:,} others, the limit."
            )
        return follow(*arguments, **keywords)

    holder.set_config(composed)
    Container._resolve_interpolation_from_parse_tree = counted  # type: ignore[method-assign]
    try:
        yield
    finally:
        Container._resolve_interpolation_from_parse_tree = follow  # type: ignore[method-assign]
        holder.cfg = before
        OmegaConf.set_readonly(composed.hydra, was_readonly)
