"""One run, found by its MLflow id or in its folder."""

import json
from pathlib import Path
from typing import Any, Protocol

from trpo_lab.config.run import RunSpec
from trpo_lab.errors import UserError
from trpo_lab.tracking import store
from trpo_lab.tracking.fingerprint import make_importable
from trpo_lab.tracking.records import check_format
from trpo_lab.tracking.run_folder import DESCRIPTION, Points, RunFolder, is_repeatable, repeatable_points
from trpo_lab.tracking.workspace import Workspace


class StoredRun(Protocol):
    def file(self, name: str) -> bytes | None: ...

    def points(self) -> Points:
        """Every point but the timings."""


def find_run(name: str) -> StoredRun:
    """`name` is an MLflow run id, a run's identity, or the path of its folder."""
    for path in (Path(name), Workspace().folder(name).path):
        if (path / DESCRIPTION).is_file():
            return _InFolder(RunFolder(path))
    return _InStore(name)


def description_of(run: StoredRun) -> dict[str, Any]:
    content = run.file(DESCRIPTION)
    if content is None:
        raise UserError(
            "This run has not ended, or its files are gone from MLflow. Repeat the command that made it."
        )
    description = json.loads(content)
    check_format(description, "run")
    return dict(description)


def spec_of(description: dict[str, Any]) -> RunSpec:
    return RunSpec.of(description["plan"]["settings"], description["parts"], description["plan"]["seed"])


def use_code_folders(description: dict[str, Any], given: Path | str | None) -> list[str]:
    """Make the user's own modules importable, from `given` or from where they were at training."""
    folders = [str(Path(folder).resolve()) for folder in ([given] if given else description["code_folders"])]
    make_importable(folders)
    return folders


class _InFolder:
    def __init__(self, folder: RunFolder) -> None:
        self._folder = folder

    def file(self, name: str) -> bytes | None:
        path = self._folder.path / name
        return path.read_bytes() if path.exists() else None

    def points(self) -> Points:
        return repeatable_points(self._folder.records())


class _InStore:
    def __init__(self, run_id: str) -> None:
        with store.plain_errors():
            self._store = store.Store(Workspace())
            self._run = self._store.run(run_id)
            self._id = self._run.id
            self._files = self._store.backend.files(self._id)
        if self._run.tags.get(store.KIND) != "run":
            raise UserError(
                f"{run_id} is not a training run. Give the id of a nested run: one that has a seed."
            )

    def file(self, name: str) -> bytes | None:
        with store.plain_errors():
            return self._store.backend.download(self._id, name) if name in self._files else None

    def points(self) -> Points:
        with store.plain_errors():
            points = self._store.points(self._id)
        return {(step, name): value for (step, name), value in points.items() if is_repeatable(name)}
