"""The cores and memory that this process may really use."""

import functools
import math
import os
import resource
from contextlib import suppress
from pathlib import Path

import psutil

_CGROUP = Path("/sys/fs/cgroup")


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([cores, *(math.ceil(quota / period) for quota, period in _cgroup_limits("cpu.max"))])


@functools.cache
def memory_limit() -> float:
    address_space = resource.getrlimit(resource.RLIMIT_AS)[0]
    capped = [] if address_space == resource.RLIM_INFINITY else [address_space]
    return min(
        [psutil.virtual_memory().total, *capped, *(limit for (limit,) in _cgroup_limits("memory.max"))]
    )


def memory_at_hand() -> float:
    return min(memory_limit(), psutil.virtual_memory().available)


def allow_many_open_files() -> None:
    """Each run in training holds a lock file open."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 2**17) if hard > 0 else 10240), hard))


def _cgroup_limits(name: str) -> list[list[int]]:
    """The numbers in that file, for this process's control group and each one above it that sets a limit."""
    limits = []
    with suppress(OSError):
        own = _CGROUP / Path("/proc/self/cgroup").read_text().splitlines()[-1].split(":", 2)[2].lstrip("/")
        for group in (own, *own.parents):
            with suppress(OSError, ValueError):  # "max" is no limit
                limits.append([int(word) for word in (group / name).read_text().split()])
    return limits
