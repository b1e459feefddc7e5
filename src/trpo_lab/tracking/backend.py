"""What this package asks of an MLflow store, in plain data, so that asking needs no import of MLflow."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

type Point = tuple[str, float, int, int]
"""The metric, its value, milliseconds since 1970, and the step."""


class StoreError(Exception):
    """The store did not do what it was asked."""


class Rejection(StoreError):
    """The store is there, and will not take what it was given."""


@dataclass(frozen=True)
class Experiment:
    id: str
    name: str
    is_deleted: bool
    creation_time: int
    tags: dict[str, str]


@dataclass(frozen=True)
class Run:
    id: str
    experiment_id: str
    status: str
    start_time: int
    is_deleted: bool
    artifact_uri: str
    tags: dict[str, str]
    metrics: dict[str, float]
    """The last value of each."""


class Backend(Protocol):
    def batch(self) -> AbstractContextManager[object]:
        """The writes inside may be held back until it ends. After an error, the later ones may be lost."""

    def experiments(self) -> list[Experiment]:
        """Deleted ones too."""

    def experiment(self, name: str) -> Experiment | None: ...

    def create_experiment(self, name: str, artifact_location: str | None) -> None: ...

    def tag_experiment(self, experiment_id: str, key: str, value: str) -> None: ...

    def search(
        self,
        experiment_ids: Sequence[str],
        tags: Mapping[str, str],
        only_running: bool = False,
        deleted_too: bool = False,
    ) -> list[Run]:
        """Oldest first. `tags` are this package's own words and hashes, never a user's text."""

    def run(self, run_id: str) -> Run | None: ...

    def history(self, run_id: str, metric: str) -> list[tuple[int, float]]:
        """Steps and values, in the order of their times."""

    def create_run(
        self, experiment_id: str, name: str, tags: Mapping[str, str], start_time: int | None = None
    ) -> str: ...

    def log(
        self, run_id: str, points: Sequence[Point], params: Mapping[str, str], tags: Mapping[str, str]
    ) -> None: ...

    def reopen_run(self, run_id: str) -> None: ...

    def end_run(self, run_id: str, status: str = "FINISHED", end_time: int | None = None) -> None: ...

    def delete_run(self, run_id: str) -> None: ...

    def files(self, run_id: str) -> set[str]:
        """The names at the top of its artifacts."""

    def download(self, run_id: str, name: str) -> bytes: ...

    def upload(self, run_id: str, files: Mapping[str, bytes]) -> None: ...

    def upload_folder(self, run_id: str, folder: Path, name: str) -> None: ...
