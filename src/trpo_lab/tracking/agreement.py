"""Whether the store's copy of a run is what its folder holds now. Where they differ, the folder is right."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable

from trpo_lab.tracking import store as tags
from trpo_lab.tracking.backend import Run
from trpo_lab.tracking.files import local_path
from trpo_lab.tracking.names import stored_name
from trpo_lab.tracking.records import Status
from trpo_lab.tracking.run_folder import POLICY, RESULT, RunFolder
from trpo_lab.tracking.store import Store

DONE = ("finished", "diverged")


def status_of(run: Run) -> Status:
    if run.status == "FAILED":
        return "diverged" if run.tags.get(tags.OUTCOME) == "diverged" else "failed"
    return "finished" if run.status == "FINISHED" else "unfinished"


def content_of(folder: RunFolder) -> str:
    """A hash of its results. They hold times, so each attempt at a run has its own."""
    digest = hashlib.sha256()
    for name in (RESULT, "iterations.jsonl", POLICY):
        if (folder.path / name).exists():
            digest.update((folder.path / name).read_bytes())
    return digest.hexdigest()[:16]


def is_copy_of_folder(store: Store, run: Run) -> bool:
    """False unless both are done. It asks the store nothing, so it is cheap for thousands of runs."""
    folder = store.workspace.folder(run.tags[tags.IDENTITY])
    if status_of(run) not in DONE or folder.result().status != status_of(run) or _lost_its_files(store, run):
        return False
    if tags.CONTENT in run.tags:
        return run.tags[tags.CONTENT] == content_of(folder)
    # Logged by 0.1.0. The last iteration holds the score and the training time, which no two attempts share.
    last = [record["metrics"] for record in folder.records()[-1:]]
    return all(run.metrics.get(stored_name(name)) == x for each in last for name, x in each.items())


def one_for_each_identity(store: Store, runs: Iterable[Run]) -> dict[str, Run]:
    """Two working directories that share a server can each have logged one. This one's own is preferred."""
    copies = defaultdict(list)
    for run in runs:
        copies[run.tags[tags.IDENTITY]].append(run)

    def merit(run: Run) -> tuple[bool, bool, int]:
        return is_copy_of_folder(store, run), status_of(run) in DONE, run.start_time

    return {name: max(found, key=merit) if found[1:] else found[0] for name, found in copies.items()}


def _lost_its_files(store: Store, run: Run) -> bool:
    """They go with multirun/, while mlflow.db stays."""
    is_ours = run.artifact_uri.startswith(store.workspace.artifacts.as_uri())
    place = local_path(run.artifact_uri) if is_ours else None
    return place is not None and not (place / RESULT).exists()
