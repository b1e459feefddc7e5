"""What this working directory has trained before with the same settings."""

import json
from collections import defaultdict
from contextlib import suppress
from functools import cached_property

from trpo_lab.config.parameters import Parameters
from trpo_lab.tracking.fingerprint import Fingerprint
from trpo_lab.tracking.identity import settings_hash
from trpo_lab.tracking.workspace import Workspace


class History:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def seeds(self, settings: Parameters) -> set[int]:
        return set(self._planned[settings_hash(settings)])

    def last_fingerprint(self, settings: Parameters, seed: int) -> Fingerprint | None:
        """Of the latest such run that ended, with all that it read on the way."""
        for identity in reversed(self._planned[settings_hash(settings)].get(seed, [])):
            folder = self._workspace.folder(identity)
            if (result := folder.result()).is_done:
                return dict(folder.description()["code"] | result.reads)
        return None

    @cached_property
    def _planned(self) -> dict[str, dict[int, list[str]]]:
        """By settings and seed, the identities that sweeps have asked for, oldest first."""
        planned: dict[str, dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
        for path in self._workspace.sweep_paths():
            with suppress(ValueError):
                for group in json.loads(path.read_bytes())["runs"]:
                    by_seed = planned[settings_hash(group["settings"])]
                    for seed, identity in group["seeds"]:
                        by_seed[seed].append(identity)
        return planned
