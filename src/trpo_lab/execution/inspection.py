"""Loads and tries a user's code under watch, in a process of its own.

So each module is read afresh and alone, as a worker will read it, whatever the driver has imported.
"""

import os
import pkgutil
import sys
from dataclasses import dataclass
from typing import Any

from trpo_lab.config.references import referenced
from trpo_lab.envs.global_random import GlobalRandom
from trpo_lab.envs.lookup import find_spec, one_line
from trpo_lab.envs.trial import EnvInfo
from trpo_lab.errors import UserError
from trpo_lab.execution.worker_process import WorkerProcess
from trpo_lab.tracking.fingerprint import Fingerprint

_PROCESS = "trpo_lab.execution.inspector_process"


@dataclass(frozen=True)
class Subject:
    """An environment, or the `module:name` of each of a run's own parts."""

    env_id: str | None
    targets: tuple[str, ...]


@dataclass(frozen=True)
class Findings:
    env: EnvInfo | None
    reads: Fingerprint
    wrote_files: bool
    is_last: bool = False
    """Whether the process that found them can try no other kwargs."""


class Inspector:
    """Keeps the last subject's process, so that a sweep over kwargs imports its modules once."""

    def __init__(self) -> None:
        self._process: WorkerProcess | None = None
        self._serves: tuple[Subject, dict[str, str]] | None = None

    def inspect(self, subject: Subject, kwargs: dict[str, Any], tabular: bool = False) -> Findings:
        findings = self._ask(subject, kwargs, tabular)
        if findings.wrote_files:  # such as a cache, which it will read from now on
            self.close()
            findings = self._ask(subject, kwargs, tabular)
        return findings

    def close(self) -> None:
        if self._process:
            self._process.stop()
        self._process = self._serves = None

    def _ask(self, subject: Subject, kwargs: dict[str, Any], tabular: bool) -> Findings:
        if self._process is None or self._serves != (subject, dict(os.environ)):
            self.close()
            self._process, self._serves = WorkerProcess(_PROCESS), (subject, dict(os.environ))
            self._process.send((sys.path, subject, referenced))
        self._process.send((kwargs, tabular))
        try:
            answer: Findings | str = self._process.messages.recv()
        except EOFError:
            self.close()
            name = subject.env_id or ", ".join(subject.targets)
            raise UserError(f"{name} crashed or ended its process when it was tried.") from None
        if isinstance(answer, str):
            self.close()
            raise UserError(answer)
        if answer.is_last:
            self.close()
        return answer


def load(subject: Subject) -> None:
    """What a module draws from the global generators as it is imported repeats too."""
    if subject.env_id:
        with GlobalRandom(0):
            find_spec(subject.env_id)
    for target in subject.targets:
        module = target.partition(":")[0]
        try:
            with GlobalRandom(0):
                pkgutil.resolve_name(target)
        except Exception as error:
            if isinstance(error, ModuleNotFoundError) and f"{module}.".startswith(f"{error.name}."):
                raise UserError(
                    f"The module '{module}' cannot be found. Put it in a folder given by --config-dir."
                ) from None
            raise UserError(f"{target} cannot be loaded. {one_line(error)}") from None
