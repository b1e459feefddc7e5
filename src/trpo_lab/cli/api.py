"""`trpo_lab.train`."""

import shlex
from collections.abc import Sequence
from typing import TYPE_CHECKING

from trpo_lab.cli.run import run

if TYPE_CHECKING:
    import pandas as pd


def train(overrides: Sequence[str] | str = ()) -> pd.DataFrame | None:
    """Do what `trpo-lab run` does with these arguments, and return the sweep's curves as `load` does.

    A dry run returns None. Bad input raises `trpo_lab.errors.UserError`.
    """
    records = run(shlex.split(overrides) if isinstance(overrides, str) else list(overrides))
    if not records or not records[-1].runs:
        return None

    from trpo_lab.results.api import load

    return load(records[-1].experiment, sweep=records[-1].id if len(records) == 1 else None)
