"""Like with like: arms are compared only on one task, in one unit and with one budget."""

from collections.abc import Sequence

from trpo_lab.config.parameters import TASK_KEYS
from trpo_lab.results.naming import differing_keys
from trpo_lab.results.runs import Results, Run
from trpo_lab.wording import listed

SHORTER = 0.9
"""A log ends at its last episode, a little short of the budget."""


def why_unlike(results: Results, arms: Sequence[str], environments: Sequence[str]) -> str | None:
    for env in environments:
        cells = {arm: results.arms[arm][env] for arm in arms}
        runs = [run for cell in cells.values() for run in cell]
        if reason := _other_task(runs) or _other_scale(runs) or _other_budget(cells):
            return f"On {env}, {reason}."
    return None


def _other_task(runs: Sequence[Run]) -> str | None:
    arguments = [
        {key: value for key, value in run.settings.items() if key.startswith(TASK_KEYS)}
        for run in runs
        if run.settings
    ]
    if keys := differing_keys(arguments):
        return f"the runs differ in {listed(keys)}, so their rewards need not be in one unit"
    if len({run.behaviour for run in runs} - {None}) > 1:
        return "the environment changed between the runs: the same actions gave other steps or rewards"
    return None


def _other_scale(runs: Sequence[Run]) -> str | None:
    scales = dict.fromkeys((run.floor, run.reference) for run in runs)
    declared = [f"{low:g} to {high:g}" for low, high in scales if low is not None and high is not None]
    if len(declared) > 1:
        return f"the runs have different floors and references ({listed(declared)}), so no one unit"
    return None


def _other_budget(cells: dict[str, list[Run]]) -> str | None:
    stated = {arm: max(run.budget or 0 for run in runs) for arm, runs in cells.items()}
    logged = {
        arm: max((run.curve.steps[-1] for run in runs if run.curve and run.status == "finished"), default=0)
        for arm, runs in cells.items()
    }
    budgets = {arm: steps for arm in cells if (steps := stated[arm] or logged[arm])}
    if not budgets:
        return None
    least, most = min(budgets, key=budgets.__getitem__), max(budgets, key=budgets.__getitem__)
    if budgets[least] < budgets[most] * (1 if stated[least] and stated[most] else SHORTER):
        return (
            f"{least} had {budgets[least]:,.0f} steps and {most} had {budgets[most]:,.0f}. Train them alike, "
            "or cut both curves at one step"
        )
    return None
