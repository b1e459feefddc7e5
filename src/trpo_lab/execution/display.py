"""Progress and messages: a live bar on a terminal, plain lines when output is piped."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn
from rich.table import Table

from trpo_lab.tracking.records import PlannedRun

_FIRST_PAUSE, _LONGEST_PAUSE = 2.0, 60.0


class Display:
    def __init__(self) -> None:
        # No markup: the text is the user's.
        self.console = Console(markup=False, highlight=False, emoji=False)
        self._bar: Progress | None = None
        self._weights: dict[str, float] = {}
        self._shares: dict[str, float] = {}
        self._done, self._total, self._finished = 0.0, 0.0, 0
        self._baseline: tuple[float, float] | None = None
        self._next_line, self._pause = 0.0, _FIRST_PAUSE

    def say(self, text: str) -> None:
        self.console.print(text, soft_wrap=True)

    def table(self, title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        table = Table(title=title, title_justify="left")
        for name in header:
            table.add_column(name, overflow="fold")
        for row in rows:
            table.add_row(*row)
        wide = self.console if self.console.is_terminal else Console(markup=False, emoji=False, width=160)
        wide.print(table)

    @contextmanager
    def training(self, seconds: dict[str, float]) -> Iterator[None]:
        """`seconds` is the estimate for each identity, which weighs it in the total."""
        self._weights, self._total, self._shares = seconds, sum(seconds.values()), {}
        self._done, self._finished, self._baseline = 0.0, 0, None
        self._next_line, self._pause = 0.0, _FIRST_PAUSE
        if not self.console.is_terminal:
            yield
            return
        self._bar = Progress(
            BarColumn(), TextColumn("{task.description}"), console=self.console, transient=True
        )
        self._bar.add_task("starting", total=1)
        with self._bar:
            yield

    def advance(self, run: PlannedRun, step: int) -> None:
        share = min(1.0, step / run.budget)
        is_first = run.identity not in self._shares
        gained = (share - self._shares.get(run.identity, 0.0)) * self._weights[run.identity]
        self._done += gained
        self._shares[run.identity] = share
        # A run's first report may hold steps from a checkpoint, which say nothing of the present pace.
        if is_first and share < 1:
            since, before = self._baseline or (time.monotonic(), 0.0)
            self._baseline = (since, before + gained)

    def finish(self, run: PlannedRun) -> None:
        self._finished += 1
        self.advance(run, run.budget)

    def refresh(self) -> None:
        share = self._done / self._total
        text = f"{share:4.0%}  {self._finished}/{len(self._weights)} runs  ETA {self._eta()}"
        if self._bar:
            self._bar.update(self._bar.task_ids[0], completed=share, description=text)
        elif self._shares and time.monotonic() >= self._next_line:
            self.say(text)
            self._next_line, self._pause = (
                time.monotonic() + self._pause,
                min(_LONGEST_PAUSE, 1.5 * self._pause),
            )

    def _eta(self) -> str:
        if self._baseline is None or self._done - self._baseline[1] <= 1e-9 * self._total:
            return "--"
        since, before = self._baseline
        return duration((time.monotonic() - since) * max(0, self._total - self._done) / (self._done - before))


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
