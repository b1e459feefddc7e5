"""From overrides to runs: each validated, stripped to what it reads, and given its identity."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from trpo_lab.envs.catalog import EnvInfo, describe
from trpo_lab.errors import UserError
from trpo_lab.spec import resolve
from trpo_lab.spec.limits import check_scale
from trpo_lab.spec.resolve import Config
from trpo_lab.spec.run import Part, RunSpec, Settings
from trpo_lab.spec.schema import Execution
from trpo_lab.sweep.cost import Cost, check_fits, estimate
from trpo_lab.tracking.identity import Sources, configuration_hash, identity
from trpo_lab.tracking.records import PlannedRun


class Composer(Protocol):
    def __call__(self, overrides: Mapping[str, Any], /) -> Config: ...


@dataclass(frozen=True)
class Configuration:
    """What the seeds of one setting share."""

    hash: str
    settings: Settings
    parts: dict[str, Part]
    sources: Sources
    code: dict[str, str]
    cost: Cost

    def spec(self, seed: int) -> RunSpec:
        return RunSpec(self.settings, self.parts, seed)


class Planner:
    def __init__(self, compose: Composer) -> None:
        self._compose = compose
        self._envs: dict[str, EnvInfo] = {}
        self._code: dict[Sources, dict[str, str]] = {}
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
        env = self._describe(training.env.id, training.env.kwargs)
        resolved = resolve.resolve(config, training, env.shape)
        configuration = self._configuration(resolved.settings, resolved.parts, env)
        floor, reference = training.env.floor, training.env.reference
        if floor is not None and reference is not None:
            check_scale(training.env.id, floor, reference)

        ignored = {"seed", *Execution.model_fields}
        asked = {
            key: resolved.settings.get(key, value)
            for key, value in overrides.items()
            if key.partition(".")[0] not in ignored
        }
        if "env" in overrides:
            asked["env"] = overrides["env"]
        blame = {key: reason for key in asked if (reason := resolved.why_unread(key))}
        unread = {key: asked[key] for key in asked if key in blame or (key == "recipe" and asked[key])}
        runs = []
        for seed in resolve.seeds_of(config.tree.get("seed") if seeds is None else list(seeds)):
            name = identity(configuration.hash, seed)
            self.configurations[name] = configuration
            self.blame |= {(name, key): reason for key, reason in blame.items()}
            runs.append(
                PlannedRun(name, seed, resolved.settings, unread, dict(labels or {}), floor, reference, asked)
            )
        return runs

    def _describe(self, env_id: str, kwargs: dict[str, Any]) -> EnvInfo:
        key = json.dumps([env_id, kwargs], sort_keys=True)
        if key not in self._envs:
            self._envs[key] = describe(env_id, kwargs)
        return self._envs[key]

    def _configuration(self, settings: Settings, parts: dict[str, Part], env: EnvInfo) -> Configuration:
        if "device" in settings and not env.tensor:
            raise UserError(
                f"device=cuda needs a tensor environment, and {settings['env']} steps on the CPU."
            )
        cost = estimate(settings, env)
        check_fits(cost, settings)
        if settings.get("probe") == "trust":
            from trpo_lab.envs.tabular import tabular_model

            tabular_model(settings["env"], RunSpec(settings, parts, 0).env_kwargs)
        sources = Sources.of(settings, parts, env.modules)
        if sources not in self._code:
            self._code[sources] = sources.fingerprint()
        code = self._code[sources]
        return Configuration(configuration_hash(settings, parts, code), settings, parts, sources, code, cost)
