"""Hydra passes nothing from the command line to a plugin, or back, so this does."""

from contextvars import ContextVar
from dataclasses import dataclass, field

from trpo_lab.tracking.records import SweepRecord


@dataclass
class Command:
    text: str
    records: list[SweepRecord] = field(default_factory=list)


COMMAND: ContextVar[Command] = ContextVar("command")
