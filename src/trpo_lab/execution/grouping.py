"""Forms populations, balanced over the workers."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from trpo_lab.execution.cost import WORKER_BYTES
from trpo_lab.execution.planner import Configuration
from trpo_lab.tracking.records import PlannedRun


def populations(
    runs: Sequence[PlannedRun], configurations: Mapping[str, Configuration], workers: int, worker_bytes: float
) -> list[list[PlannedRun]]:
    """Longest first, so that short ones fill the gaps at the end.

    Runs are lined up by structure and the line is cut into one equal share of time for each worker, which
    splits as few structures as possible. A part that is too large is then split evenly.
    """
    structures: dict[str, str] = {}
    groups = defaultdict(list)
    for run in runs:
        configuration = configurations[run.identity]
        if configuration.hash not in structures:
            structures[configuration.hash] = configuration.example.structure() + str(configuration.code)
        groups[structures[configuration.hash]].append(run)

    def seconds(some: Sequence[PlannedRun]) -> float:
        return sum(configurations[run.identity].cost.seconds for run in some)

    share, elapsed, formed = seconds(runs) / workers, 0.0, []
    for group in groups.values():
        cost = configurations[group[0].identity].cost
        fitting = int((worker_bytes - WORKER_BYTES - cost.working_bytes) / cost.run_bytes)
        # On a GPU a population's size changes its bits, so the memory that is free now must not set it.
        largest = cost.best_population if cost.on_gpu else max(1, min(cost.best_population, fitting))
        shares = defaultdict(list)
        for run in group:
            shares[0 if cost.on_gpu else int((elapsed + cost.seconds / 2) / share)].append(run)
            elapsed += cost.seconds
        for part in shares.values():
            count = -(-len(part) // largest)
            formed += [part[len(part) * k // count : len(part) * (k + 1) // count] for k in range(count)]
    return sorted(formed, key=seconds, reverse=True)
