"""What this working directory has trained before with the same settings."""

import json
from collections import defaultdict
from contextlib import suppress
from functools import cached_property

from trpo_lab.config.parameters import Parameters
from trpo_lab.tracking.fingerprint import Fingerprint
from trpo_lab.tracking.identity import settings_hash
from trpo_lab.tracking.records import budget_of
from trpo_lab.tracking.run_folder import RunFolder
from trpo_lab.tracking.workspace import Workspace

type _ByBudgetAndSeed = dict[int, dict[int, list[str]]]


class History:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def seeds(self, settings: Parameters) -> set[int]:
        return set(self._by_budget(settings)[budget_of(settings)])

    def shorter(self, settings: Parameters, seed: int) -> list[tuple[int, RunFolder]]:
        """The runs that were asked for with fewer steps and all else the same, and the steps of each."""
        return [
            (budget, self._workspace.folder(identity))
            for budget, by_seed in self._by_budget(settings).items()
            if budget < budget_of(settings)
            for identity in dict.fromkeys(by_seed.get(seed, []))
        ]

    def last_fingerprint(self, settings: Parameters, seed: int) -> Fingerprint | None:
        """Of the latest such run that ended, with all that it read on the way."""
        for identity in reversed(self._by_budget(settings)[budget_of(settings)].get(seed, [])):
            folder = self._workspace.folder(identity)
            if (result := folder.result()).is_done:
                return dict(folder.description()["code"] | result.reads)
        return None

    def _by_budget(self, settings: Parameters) -> _ByBudgetAndSeed:
        return self._planned[_hash_without_budget(settings)]

    @cached_property
    def _planned(self) -> dict[str, _ByBudgetAndSeed]:
        """The identities that sweeps have asked for, oldest first."""
        planned: dict[str, _ByBudgetAndSeed] = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
        for path in self._workspace.sweep_paths():
            with suppress(ValueError):
                for group in json.loads(path.read_bytes())["runs"]:
                    by_seed = planned[_hash_without_budget(group["settings"])][budget_of(group["settings"])]
                    for seed, identity in group["seeds"]:
                        by_seed[seed].append(identity)
        return planned


def _hash_without_budget(settings: Parameters) -> str:
    return settings_hash({**settings, "steps": None})
