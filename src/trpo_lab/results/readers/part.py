"""The tidy rows that one table, or one run's logs, gave."""

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

UNNAMED_ENVIRONMENT = "unnamed task"


@dataclass(eq=False)
class Part:
    format: str
    files: list[Path]
    tag: str
    """The column or tag that was read into `return`."""
    rows: pd.DataFrame
    """`seed` and `return`; `arm`, `env`, `step` and others where the source has them."""
    source: Path
    names_seeds: bool = False
    """Whether its seeds tell its runs from those of other files."""
    notes: list[str] = field(default_factory=list)
