"""A run's identity: a hash of the settings that it reads, its seed, and the fingerprint of all else."""

import json

from trpo_lab.spec.run import Part, Settings
from trpo_lab.tracking.fingerprint import Fingerprint, hash_of


def settings_hash(settings: Settings) -> str:
    """The order within a value counts, since an environment can see it."""
    return hash_of({key: json.dumps(value) for key, value in settings.items()})


def configuration_hash(settings: Settings, parts: dict[str, Part], code: Fingerprint) -> str:
    """Shared by the runs that differ only in their seed."""
    return hash_of([settings_hash(settings), {role: part.signature for role, part in parts.items()}, code])


def identity(configuration: str, seed: int) -> str:
    return hash_of([configuration, seed])
