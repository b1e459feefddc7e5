"""A run's identity: a hash of the settings that it reads, its seed, and the fingerprint of all else."""

import json

from trpo_lab.config.parameters import Parameters
from trpo_lab.config.run import RunSpec
from trpo_lab.tracking.fingerprint import Fingerprint, hash_of


def settings_hash(parameters: Parameters) -> str:
    """The order within a value counts, since an environment can see it."""
    return hash_of({key: json.dumps(value) for key, value in parameters.items()})


def configuration_hash(parameters: Parameters, spec: RunSpec, code: Fingerprint) -> str:
    """Shared by the runs that differ only in their seed."""
    parts = {role: [part.target, *sorted(part.values)] for role, part in spec.parts.items()}
    return hash_of([settings_hash(parameters), parts, code])


def identity(configuration: str, seed: int) -> str:
    return hash_of([configuration, seed])
