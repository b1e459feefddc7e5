"""From overrides to runs: each validated, stripped to what it reads, and given its identity."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from trpo_lab.envs.trial import EnvInfo
from trpo_lab.errors import UserError
from trpo_lab.spec import resolve
from trpo_lab.spec.limits import check_scale
from trpo_lab.spec.references import stored
from trpo_lab.spec.resolve import Config
from trpo_lab.spec.run import Part, RunSpec, Settings
from trpo_lab.spec.schema import Execution
from trpo_lab.sweep.cost import Cost, check_fits, estimate
from trpo_lab.sweep.dependencies import BEHAVIOUR, Dependencies, differences
from trpo_lab.tracking.fingerprint import Fingerprint
from trpo_lab.tracking.history import History
from trpo_lab.tracking.identity import configuration_hash, identity
from trpo_lab.tracking.records import PlannedRun
from trpo_lab.tracking.workspace import Workspace


class Composer(Protocol):
    def __call__(self, overrides: Mapping[str, Any], /) -> Config: ...


@dataclass(frozen=True)
class Configuration:
    """What the seeds of one setting share."""

    hash: str
    settings: Settings
    parts: dict[str, Part]
    code: Fingerprint
    files: tuple[Path, ...]
    """Those that `code` names."""
    cost: Cost

    def spec(self, seed: int) -> RunSpec:
        return RunSpec(self.settings, self.parts, seed)


class Planner:
    def __init__(self, compose: Composer) -> None:
        self._compose = compose
        self._workspace, self.dependencies = Workspace(), Dependencies()
        self._history = History(self._workspace)
        self.configurations: dict[str, Configuration] = {}
        """By the identity of each run that has been planned."""
        self.blame: dict[tuple[str, str], str] = {}
        """By identity and unread key, the setting that is the reason."""

    def plan(
        self,
        overrides: Mapping[str, Any],
        seeds: Sequence[int] | None = None,
        labels: Mapping[str, Any] | None = None,
    ) -> list[PlannedRun]:
        """`seeds` of None takes the config's own."""
        config = self._compose(overrides)
        training = resolve.training_settings(config)
        env = self.dependencies.env(training.env.id, training.env.kwargs)
        resolved = resolve.resolve(config, training, env)
        seeds = resolve.seeds_of(config.tree.get("seed") if seeds is None else list(seeds))
        configuration = self._configuration(RunSpec(resolved.settings, resolved.parts, 0), env, seeds)
        floor, reference = training.env.floor, training.env.reference
        if floor is not None and reference is not None:
            check_scale(training.env.id, floor, reference)

        ignored = {"seed", *Execution.model_fields}
        asked = {
            key: resolved.settings.get(key, stored(value, key))
            for key, value in overrides.items()
            if key.partition(".")[0] not in ignored
        }
        if "env" in overrides:
            asked["env"] = overrides["env"]
        blame = {key: reason for key in asked if (reason := resolved.why_unread(key))}
        unread = {key: asked[key] for key in asked if key in blame or (key == "recipe" and asked[key])}
        runs = []
        for seed in seeds:
            name = identity(configuration.hash, seed)
            self.configurations[name] = configuration
            self.blame |= {(name, key): reason for key, reason in blame.items()}
            runs.append(
                PlannedRun(name, seed, resolved.settings, unread, dict(labels or {}), floor, reference, asked)
            )
        return runs

    def why_trained_again(self, run: PlannedRun) -> list[str]:
        """What has changed since this folder last trained these settings and this seed, if it ever did."""
        before = self._history.last_fingerprint(run.settings, run.seed)
        if before is None:
            return []
        code, present = self.configurations[run.identity].code, self.dependencies.present
        return differences(before, {name: present(name) for name in before if name not in BEHAVIOUR} | code)

    def _configuration(self, spec: RunSpec, env: EnvInfo, seeds: list[int]) -> Configuration:
        settings, parts = spec.settings, spec.parts
        if "device" in settings and not env.tensor:
            raise UserError(
                f"device=cuda needs a tensor environment, and {settings['env']} steps on the CPU."
            )
        cost = estimate(settings, env)
        check_fits(cost, settings)
        code = self.dependencies.fingerprint(spec)
        while (spec.own_env or spec.own_targets) and (changed := self._changed_reads(spec, code, seeds)):
            code = dict(sorted((code | changed).items()))
        files = self.dependencies.files(code)
        return Configuration(configuration_hash(settings, parts, code), settings, parts, code, files, cost)

    def _changed_reads(self, spec: RunSpec, code: Fingerprint, seeds: list[int]) -> Fingerprint:
        """What earlier runs with this fingerprint read only in training, and has changed since.

        It joins the fingerprint of all the seeds, so that no arm holds runs from before and after.
        """
        configuration, present = (
            configuration_hash(spec.settings, spec.parts, code),
            self.dependencies.present,
        )
        return {
            name: present(name)
            for seed in self._history.seeds(spec.settings).union(seeds)
            for name, value in self._workspace.folder(identity(configuration, seed)).result().reads.items()
            if value != present(name) and name not in code
        }
