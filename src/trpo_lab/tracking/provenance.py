"""Where a run came from. Nothing here reads environment variables, git remotes or untracked files."""

import functools
import platform
import subprocess
from collections import defaultdict
from importlib import metadata
from pathlib import Path
from typing import Any

from trpo_lab.spec.paths import PACKAGE
from trpo_lab.tracking.identity import Sources, training_files


@functools.cache
def provenance(command: str, sources: Sources) -> dict[str, Any]:
    return {
        "command": command,
        "python": platform.python_version(),
        "packages": packages(),
        "git": _checkouts(sources),
    }


def packages() -> dict[str, str]:
    described = [distribution.metadata for distribution in metadata.distributions()]
    return dict(sorted((each["Name"], each["Version"]) for each in described if each["Name"]))


def _checkouts(sources: Sources) -> list[dict[str, Any]]:
    """For each repository that tracks code that trains: its commit, and the changes to that code alone."""
    by_folder = defaultdict(list, {PACKAGE: training_files()})
    for path in sources.files().values():
        by_folder[path.resolve().parent].append(path.resolve())
    by_repository: dict[Path, list[Path]] = defaultdict(list)
    for folder, files in by_folder.items():
        if _git(folder, "ls-files", "--", *files):
            by_repository[Path(_git(folder, "rev-parse", "--show-toplevel").strip())] += files
    return [
        {
            "repository": top.name,
            "commit": _git(top, "rev-parse", "--verify", "HEAD").strip(),
            "uncommitted": _git(top, "diff", "--no-ext-diff", "--no-color", "HEAD", "--", *files),
        }
        for top, files in by_repository.items()
    ]


def _git(folder: Path, *arguments: str | Path) -> str:
    """Empty where there is no repository, or no git."""
    command = ["git", "--literal-pathspecs", "--no-optional-locks", *map(str, arguments)]
    try:
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    except FileNotFoundError:
        return ""
    return done.stdout if done.returncode == 0 else ""
