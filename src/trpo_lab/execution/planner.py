"""From overrides to runs: each validated, stripped to what it reads, and given its identity."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

from trpo_lab.config import resolve
from trpo_lab.config.limits import check_scale
from trpo_lab.config.parameters import Parameters
from trpo_lab.config.references import stored
from trpo_lab.config.resolve import Config, Resolved
from trpo_lab.config.run import RunSpec
from trpo_lab.config.schema import Execution
from trpo_lab.envs.trial import EnvInfo
from trpo_lab.errors import UserError
from trpo_lab.execution.continuation import Shorter
from trpo_lab.execution.cost import WORKER_BYTES, Cost, check_fits, estimate
from trpo_lab.execution.dependencies import BEHAVIOUR, Dependencies, differences
from trpo_lab.execution.program import Command, Program
from trpo_lab.tracking.fingerprint import Fingerprint, hash_of
from trpo_lab.tracking.history import History
from trpo_lab.tracking.identity import configuration_hash, identity, settings_hash
from trpo_lab.tracking.records import PlannedRun
from trpo_lab.tracking.workspace import Workspace

_PROGRAM_SECONDS_PER_STEP = 1e-3


class Composer(Protocol):
    def __call__(self, overrides: Mapping[str, Any], /) -> Config: ...


@dataclass(frozen=True)
class Configuration:
    """What the seeds of one setting share."""

    hash: str
    example: RunSpec | Program
    code: Fingerprint
    files: tuple[Path, ...]
    """Those that `code` names."""
    cost: Cost

    def spec(self, seed: int) -> RunSpec | Program:
        return replace(self.example, seed=seed)


class Planner:
    def __init__(self, compose: Composer) -> None:
        self._compose = compose
        self._workspace, self.dependencies = Workspace(), Dependencies()
        self._history = History(self._workspace)
        self.configurations: dict[str, Configuration] = {}
        """By the identity of each run that has been planned."""
        self.unread_because: dict[tuple[str, str], str] = {}
        """By identity and unread key, the setting that is the reason."""

    def plan(
        self,
        overrides: Mapping[str, Any],
        seeds: Sequence[int] | None = None,
        labels: Mapping[str, Any] | None = None,
        command: Command | None = None,
    ) -> list[PlannedRun]:
        """`seeds` of None takes the config's own. With a `command`, that trains them in our place."""
        config = self._compose(overrides)
        settings = resolve.shared_settings(config)
        env = self.dependencies.env(settings.env)
        resolved = resolve.resolve(config, settings, env)
        seeds = resolve.seeds_of(config.tree.get("seed") if seeds is None else list(seeds))
        method = Program.of(command, settings) if command else resolved
        configuration = (
            self._of_program(method, seeds)
            if isinstance(method, Program)
            else self._configuration(method, env, seeds)
        )
        floor, reference = settings.env.floor, settings.env.reference
        if floor is not None and reference is not None:
            check_scale(settings.env.id, floor, reference)

        ignored = {"seed", *Execution.model_fields}
        asked = {
            key: method.parameters.get(key, stored(value, key))
            for key, value in overrides.items()
            if key.partition(".")[0] not in ignored
        }
        if "env" in overrides:
            asked["env"] = overrides["env"]
        reasons = {key: reason for key in asked if (reason := method.why_unread(key))}
        unread = {key: asked[key] for key in asked if key in reasons or (key == "recipe" and asked[key])}
        asked |= {"command": shlex.join(command.arguments)} if command else {}
        runs = []
        for seed in seeds:
            name = identity(configuration.hash, seed)
            self.configurations[name] = configuration
            self.unread_because |= {(name, key): reason for key, reason in reasons.items()}
            runs.append(
                PlannedRun(name, seed, method.parameters, unread, dict(labels or {}), floor, reference, asked)
            )
        return runs

    def why_trained_again(self, run: PlannedRun) -> list[str]:
        """What has changed since this folder last trained these settings and this seed, if it ever did."""
        before = self._history.last_fingerprint(run.settings, run.seed)
        if before is None:
            return []
        code, present = self.configurations[run.identity].code, self.dependencies.present
        return differences(before, {name: present(name) for name in before if name not in BEHAVIOUR} | code)

    def shorter(self, run: PlannedRun) -> Shorter | None:
        """What it would go on from, unless it has a checkpoint of its own."""
        shared, folders = self.configurations[run.identity], self._history.shorter(run.settings, run.seed)
        if not folders or self._workspace.folder(run.identity).checkpoint():
            return None

        def identity_with(steps: int) -> str:
            settings = {**run.settings, "steps": steps}
            return identity(_hash(settings, shared.example, shared.code), run.seed)

        return Shorter.best(folders, identity_with)

    def _configuration(self, resolved: Resolved, env: EnvInfo, seeds: list[int]) -> Configuration:
        spec = resolved.spec
        if spec.settings.device == "cuda" and not env.tensor:
            raise UserError(
                f"device=cuda takes only the small built-in tasks, and {spec.settings.env.id} is not one."
            )
        cost = estimate(spec, env)
        check_fits(cost)
        code = self.dependencies.fingerprint(spec)
        return self._identified(resolved.parameters, spec, code, cost, seeds)

    def _of_program(self, program: Program, seeds: list[int]) -> Configuration:
        seconds = program.parameters["steps"] * _PROGRAM_SECONDS_PER_STEP
        cost = Cost(seconds, batch=0, run_bytes=WORKER_BYTES, working_bytes=0, best_population=1)
        code = program.fingerprint(self.dependencies.places)
        return self._identified(program.parameters, program, code, cost, seeds)

    def _identified(
        self, parameters: Parameters, spec: RunSpec | Program, code: Fingerprint, cost: Cost, seeds: list[int]
    ) -> Configuration:
        is_watched = isinstance(spec, Program) or spec.own_env or spec.own_targets
        while is_watched and (changed := self._changed_reads(parameters, spec, code, seeds)):
            code = dict(sorted((code | changed).items()))
        return Configuration(_hash(parameters, spec, code), spec, code, self.dependencies.files(code), cost)

    def _changed_reads(
        self, parameters: Parameters, spec: RunSpec | Program, code: Fingerprint, seeds: list[int]
    ) -> Fingerprint:
        """What earlier runs with this fingerprint read only in training, and has changed since.

        It joins the fingerprint of all the seeds, so that no arm holds runs from before and after.
        """
        configuration, present = _hash(parameters, spec, code), self.dependencies.present
        return {
            name: present(name)
            for seed in self._history.seeds(parameters).union(seeds)
            for name, value in self._workspace.folder(identity(configuration, seed)).result().reads.items()
            if value != present(name) and name not in code
        }


def _hash(parameters: Parameters, spec: RunSpec | Program, code: Fingerprint) -> str:
    if isinstance(spec, Program):
        return hash_of([settings_hash(parameters), code])
    return configuration_hash(parameters, spec, code)
