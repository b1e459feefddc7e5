"""From logs to runs: which logs are one run, which tag is read, and which runs are one arm."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from trpo_lab.errors import UserError
from trpo_lab.results.naming import differing_keys
from trpo_lab.results.readers import mlflow_experiment
from trpo_lab.results.readers.folders import place_of_arm, places, short_names
from trpo_lab.results.readers.log import Log, as_curve
from trpo_lab.results.readers.names import NAMES, find, plain, sounds_like_return
from trpo_lab.results.readers.part import Part
from trpo_lab.results.readers.request import Doubt, Request, columns_option
from trpo_lab.results.readers.tags import EVALUATION, KINDS, TRAINING
from trpo_lab.wording import as_typed, listed, one_line

_PARTS_OF_A_RUN = re.compile(
    r"train(ing)?|(monitor_)?(eval|evaluation|test)(_(logs?|envs?|monitor))?|summaries"
)
_BOOKKEEPING = re.compile(
    r"(.*[_/.])?(seed|dir|logdir|path|folder|device|cuda|track|date|timestamp|pid|hostname|run_name|run_id)"
    r"|wandb_.*|capture_video|save_model|upload_model|hf_entity"
)
"""Settings that differ between the runs of one arm."""


@dataclass(eq=False)
class LoggedRun:
    path: Path
    logs: list[Log]
    arm: Path = field(default_factory=Path)
    env: str | None = None
    seed: str | None = None

    def first(self, fact: str) -> Any:
        return next((value for log in self.logs if (value := getattr(log, fact)) not in (None, {})), None)

    def find(self, tags: Iterable[str]) -> tuple[Log, str] | None:
        found = ((log, log.tags.get(plain(tag))) for tag in tags for log in self.logs)
        return next(((log, tag) for log, tag in found if tag), None)

    def setting(self, role: str, request: Request) -> str | None:
        """The value of the setting that plays this role."""
        settings = self.first("settings") or {}
        told = request.columns.get(role)
        key = find(NAMES[role] if told is None else [told], settings)
        if told and settings and not key:
            raise UserError(f"{self.logs[0].run} has no setting '{told}'. It has {listed(settings, 40)}.")
        return None if key is None or str(settings[key]) == "None" else one_line(str(settings[key]))


def group_logs(logs: Sequence[Log], request: Request) -> list[LoggedRun]:
    by_path: dict[Path, list[Log]] = defaultdict(list)
    for log in logs:
        path = log.run.resolve()
        is_part = _PARTS_OF_A_RUN.fullmatch(plain(path.name))
        by_path[path.parent if is_part else path].append(log)
    runs = [LoggedRun(path, found) for path, found in _joined_to_outer_runs(by_path).items()]
    for run in runs:
        run.env, run.seed = run.first("env") or run.setting("env", request), run.first("seed")
    found = places({run.path: run.env for run in runs})
    for run in runs:
        name = run.first("arm")
        place = found[run.path] if name is None else place_of_arm(run.path.parent / name.strip("/"), run.env)
        run.arm, run.env = place.arm, place.env
        run.seed = run.seed or run.setting("seed", request) or place.seed
    return runs


def _joined_to_outer_runs(by_path: dict[Path, list[Log]]) -> dict[Path, list[Log]]:
    """`seed0/tb/PPO_1` is part of the run in `seed0`, unless that would give it one tag from two folders."""
    outers = {path: next((up for up in path.parents if up in by_path), path) for path in by_path}
    kinds = {path: {(log.format, tag) for log in logs for tag in log.tags} for path, logs in by_path.items()}
    holders = Counter((outers[path], kind) for path in by_path for kind in kinds[path])
    joined: dict[Path, list[Log]] = defaultdict(list)
    for path, logs in by_path.items():
        is_inner = all(holders[outers[path], kind] == 1 for kind in kinds[path])
        joined[outers[path] if is_inner else path] += logs
    return joined


def read_runs(runs: Sequence[LoggedRun], request: Request, left_out: dict[Path, str]) -> list[Part]:
    """A run without the tag is missing if others of its arm have it. Otherwise it is left out."""
    tags = _tags_to_read(runs, request)
    arms = {run.arm for run in runs if run.find(tags)}
    for run in runs:
        if run.arm not in arms:
            left_out |= {file: Doubt(_lacks_tag(run, request)) for log in run.logs for file in log.files}
    kept = _without_failed_tries([run for run in runs if run.arm in arms], request, left_out)
    return [_part(run, arm, tags, left_out) for run, arm in _arm_names(kept, request).items()]


def _tags_to_read(runs: Sequence[LoggedRun], request: Request) -> Sequence[str]:
    """One kind of return for all runs, and if they have one in common, one tag."""
    chosen = tuple({log.chosen for run in runs for log in run.logs if log.chosen})
    if request.tag:
        tags: Sequence[str] = KINDS.get(request.tag, [request.tag])
    else:
        kinds = (*TRAINING, *sorted(chosen)), EVALUATION
        lacking = [
            [run for run in runs if run.find(other) and not run.find(kind)]
            for kind, other in (kinds, kinds[::-1])
        ]
        if all(lacking):
            raise UserError(
                f"{lacking[0][0].logs[0].run} has only evaluations and {lacking[1][0].logs[0].run} only "
                "training returns, which cannot be compared. Choose one with --metric train/return or "
                "--metric eval/return."
            )
        tags = kinds[1] if lacking[0] else kinds[0]
    holders = [run for run in runs if run.find(tags)]
    return next(([tag] for tag in tags if holders and all(run.find([tag]) for run in holders)), tags)


def _lacks_tag(run: LoggedRun, request: Request) -> str:
    tags = list(dict.fromkeys(tag for log in run.logs for tag in log.series))
    if not tags:
        return f"{run.logs[0].run} has no values."
    likely = sorted(tags, key=lambda tag: not sounds_like_return(tag))
    fault = f"no '{request.tag}'" if request.tag else "no tag that is known to be a return"
    option = columns_option({"return": likely[0] if sum(map(sounds_like_return, tags)) == 1 else "TAG"})
    return (
        f"{run.logs[0].run} has {fault}. It has {listed(likely, 40)}. Name the return, as in {option}, or "
        "anything else with --metric TAG."
    )


def _without_failed_tries(
    runs: list[LoggedRun], request: Request, left_out: dict[Path, str]
) -> list[LoggedRun]:
    keys = {run: (arm, run.env, run.seed) for run, arm in _arm_names(runs, request).items()}
    finished = {keys[run] for run in runs if run.seed is not None and run.logs[0].is_finished}
    retried = {run for run in runs if not run.logs[0].is_finished and keys[run] in finished}
    for run in retried:
        left_out[run.logs[0].files[0]] = Doubt(
            f"{run.logs[0].run} did not finish, and a run with its settings and seed did."
        )
    return [run for run in runs if run not in retried]


def _arm_names(runs: Sequence[LoggedRun], request: Request) -> dict[LoggedRun, str]:
    """Runs in one folder whose settings differ are never pooled."""
    settings = {run: _settings_of_arm(run, request) for run in runs}
    if told := request.columns.get("arm"):
        return {run: _told_arm(run, told.split("+")) for run in runs}
    cells, arms = defaultdict(list), defaultdict(list)
    for run in (run for run in runs if settings[run]):
        cells[run.arm, run.env].append(settings[run])
        arms[run.arm].append(
            {key: value for key, value in settings[run].items() if plain(key) in NAMES["arm"]}
        )
    # An arm may be tuned for each environment, but its algorithm is the same on all.
    keys = {cell: [*differing_keys(arms[cell[0]]), *differing_keys(found)] for cell, found in cells.items()}
    bases = short_names(run.arm for run in runs)
    names = {}
    for run in runs:
        differences = as_typed({key: settings[run].get(key) for key in keys.get((run.arm, run.env), [])})
        base = bases[run.arm]
        if base.startswith(mlflow_experiment.PREFIX) and run.arm.name == base:
            base = "" if differences and len(bases) == 1 else base.removeprefix(mlflow_experiment.PREFIX)
        names[run] = f"{base} {differences}".strip()
    return names


def _settings_of_arm(run: LoggedRun, request: Request) -> dict[str, str]:
    roles = {*NAMES["env"], *NAMES["seed"], *(plain(request.columns.get(role)) for role in ("env", "seed"))}
    return {
        key: str(value)
        for key, value in (run.first("settings") or {}).items()
        if plain(key) not in roles and not _BOOKKEEPING.fullmatch(plain(key))
    }


def _told_arm(run: LoggedRun, wanted: Sequence[str]) -> str:
    settings = run.first("settings") or {}
    if not all(keys := [find([key], settings) or "" for key in wanted]):
        raise UserError(
            f"{run.logs[0].run} has no setting '{wanted[keys.index('')]}' to name its arm by. It has "
            f"{listed(settings, 40) or 'none'}."
        )
    return (
        one_line(str(settings[keys[0]])) if len(keys) == 1 else as_typed({key: settings[key] for key in keys})
    )


def _part(run: LoggedRun, arm: str, tags: Sequence[str], left_out: dict[Path, str]) -> Part:
    log, tag = run.find(tags) or (run.logs[0], "")
    for other in run.logs:
        if (
            other.format == log.format
            and tag in other.series
            and other.files[0].parent != log.files[0].parent
        ):
            raise UserError(f"{log.files[0]} and {other.files[0]} both have '{tag}'. Pass only one of them.")
    notes = [log.warning] if log.warning else []
    steps, values = as_curve(log.series[tag](), log.run, notes) if tag else (np.array([]), np.array([]))
    if not len(steps):
        steps, values = np.array([np.nan]), np.array([np.nan])
    facts = {"arm": arm, "env": run.env, "seed": run.seed or str(log.run), "logged_as": tag}
    rows = pd.DataFrame({**facts, "step": steps, "return": values})
    if not log.is_finished:
        rows["status"] = "failed"
    for file in (file for other in run.logs if other is not log for file in other.files):
        left_out[file] = (
            f"as '{tag}' of the same run is read from another file" if tag else "as it lacks the tag"
        )
    return Part(log.format, log.files, tag, rows, log.run, notes=notes)
