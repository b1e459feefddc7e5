"""Hydra passes nothing from the command line to a plugin, or back, so this does."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field

from trpo_lab.tracking.records import SweepRecord


@dataclass
class Command:
    text: str
    records: list[SweepRecord] = field(default_factory=list)
    search: SweepRecord | None = None
    """The one record of all the batches that another sweeper launches."""
    report: Callable[[], None] | None = None
    """Of that record. A sweeper does not say which batch is its last, so this waits for the command's end."""


COMMAND: ContextVar[Command] = ContextVar("command")
