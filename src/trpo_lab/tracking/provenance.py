"""Where a run came from. Nothing here reads environment variables, git remotes or untracked files."""

import functools
import platform
import subprocess
from collections import defaultdict
from importlib import metadata
from pathlib import Path
from typing import Any

from trpo_lab.config.paths import PACKAGE
from trpo_lab.tracking.fingerprint import file_hash, training_files
from trpo_lab.tracking.secrets import redact, with_references


def provenance(command: str, files: tuple[Path, ...], with_diff: bool) -> dict[str, Any]:
    """`files` are those of the user's that the run reads."""
    return {
        "command": command,
        "python": platform.python_version(),
        "packages": packages(),
        "git": [_checkout(top, tracked, with_diff) for top, tracked in _repositories(files).items()],
    }


@functools.cache
def packages() -> dict[str, str]:
    described = [distribution.metadata for distribution in metadata.distributions()]
    return dict(sorted((each["Name"], each["Version"]) for each in described if each["Name"]))


def _repositories(files: tuple[Path, ...]) -> dict[Path, list[Path]]:
    by_folder = defaultdict(list, {PACKAGE: training_files()})
    for path in files:
        by_folder[path.parent].append(path)
    by_repository: dict[Path, list[Path]] = defaultdict(list)
    for folder, held in by_folder.items():
        if _git(folder, "ls-files", "--", *held):
            by_repository[Path(_git(folder, "rev-parse", "--show-toplevel").strip())] += held
    return by_repository


def _checkout(top: Path, files: list[Path], with_diff: bool) -> dict[str, Any]:
    """An uncommitted edit may hold a key, so by default only its file's name and hash are kept."""
    diff = ["diff", "--no-ext-diff", "--no-color", "HEAD"]
    changed = _git(top, *diff, "--name-only", "--diff-filter=d", "-z", "--", *files).split("\0")[:-1]
    return {
        "repository": top.name,
        "commit": _git(top, "rev-parse", "--verify", "HEAD").strip(),
        "changed": {with_references(name): file_hash(top / name) for name in changed},
        "uncommitted": redact(_git(top, *diff, "--", *files)) if with_diff else "",
    }


def _git(folder: Path, *arguments: str | Path) -> str:
    """Empty where there is no repository, or no git."""
    command = ["git", "--literal-pathspecs", "--no-optional-locks", *map(str, arguments)]
    try:
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    except FileNotFoundError:
        return ""
    return done.stdout if done.returncode == 0 else ""
