"""What was read, and what was not."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from trpo_lab.results.readers.part import Part
from trpo_lab.results.readers.request import Doubt
from trpo_lab.wording import counted, listed


@dataclass(frozen=True)
class Source:
    """The runs that were read in one way."""

    format: str
    metric: str
    files: int
    arms: list[str]
    runs: int
    last_steps: tuple[int, int] | None
    """The earliest and the latest end of a curve."""

    def sentence(self) -> str:
        ends = " to ".join(f"{step:,}" for step in dict.fromkeys(self.last_steps or ()))
        return (
            f"Read {self.format}, {counted(self.files, 'file')}: '{self.metric}' of "
            f"{counted(self.runs, 'run')} in {counted(len(self.arms), 'arm')} ({listed(self.arms)}), "
            f"{f'ending at step {ends}' if ends else 'one number a run'}."
        )


@dataclass(frozen=True)
class Reading:
    frame: pd.DataFrame
    sources: list[Source]
    left_out: dict[Path, str]
    """Each file, with the reason."""
    notes: list[str]

    def account(self) -> list[str]:
        by_reason: dict[str, list[Path]] = {}
        for file, reason in self.left_out.items():
            if not isinstance(reason, Doubt):
                by_reason.setdefault(reason, []).append(file)
        return [
            *(source.sentence() for source in self.sources),
            *(f"Left out, {reason}: {listed(files, 3)}." for reason, files in by_reason.items()),
        ]

    def warnings(self) -> list[str]:
        doubts = list(dict.fromkeys(reason for reason in self.left_out.values() if isinstance(reason, Doubt)))
        more = (
            [f"And {len(doubts) - 10:,} more files were left out; report.json lists them."]
            if len(doubts) > 10
            else []
        )
        return [*(f"Left out: {reason}" for reason in doubts[:10]), *more, *self.notes]


def describe(rows: pd.DataFrame, parts: Sequence[Part]) -> list[Source]:
    """`rows` has each one's `part`."""
    steps = (
        rows["step"].where(rows["return"].notna() & np.isfinite(rows["step"]))
        if "step" in rows
        else pd.Series(np.nan, rows.index)
    )
    ends = steps.groupby([rows[name] for name in ("part", "arm", "env", "seed")], sort=False).max()
    runs = ends.rename("end").reset_index()
    ways: dict[tuple[str, str], list[int]] = {}
    for number, part in enumerate(parts):
        ways.setdefault((part.format, part.tag or "nothing"), []).append(number)
    sources = []
    for (name, tag), numbers in ways.items():
        own = runs[runs["part"].isin(numbers)]
        last_steps = (int(own["end"].min()), int(own["end"].max())) if own["end"].notna().any() else None
        files = len({file for number in numbers for file in parts[number].files})
        sources.append(Source(name, tag, files, list(own["arm"].unique()), len(own), last_steps))
    return sources
