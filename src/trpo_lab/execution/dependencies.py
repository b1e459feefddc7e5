"""Finds out, by trying it, what a run depends on besides its settings."""

import functools
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from trpo_lab.config.references import revealed, variables
from trpo_lab.config.run import RunSpec
from trpo_lab.config.schema import Env
from trpo_lab.envs.programs.registry import find_program
from trpo_lab.envs.tabular import tabular_model
from trpo_lab.envs.trial import COMPILED_MODEL, FIRST_STEPS, EnvInfo, describe
from trpo_lab.errors import UserError
from trpo_lab.execution.inspection import Findings, Inspector, Subject
from trpo_lab.tracking.fingerprint import LIBRARIES, Fingerprint, Places, is_path, is_variable
from trpo_lab.tracking.secrets import redact

BEHAVIOUR = (FIRST_STEPS, COMPILED_MODEL)
_MOST_NAMED = 4


class Dependencies:
    """Each thing is looked at once, so that one command has one view of it."""

    def __init__(self) -> None:
        self._inspector, self.places = Inspector(), Places()
        self._found: dict[str, Findings] = {}
        self.present = functools.cache(self.places.value_of)

    def env(self, env: Env) -> EnvInfo:
        info = self._findings(Subject(env.id, ()), env.stored_arguments).env
        assert info is not None
        return info

    def fingerprint(self, spec: RunSpec) -> Fingerprint:
        env, given = (
            spec.settings.env,
            [value for part in spec.parts.values() for value in part.values.values()],
        )
        is_probed = "probe" in spec.parts and spec.parts["probe"].target.startswith("trpo_lab.")
        found = self._findings(Subject(env.id, ()), env.stored_arguments, tabular=is_probed)
        assert found.env is not None
        names = [
            "trpo_lab",
            "python",
            *LIBRARIES,
            *(f"${name}" for name in variables([env.stored_arguments, given])),
        ]
        reads = found.reads | (found.env.behaviour if spec.own_env else {})
        if spec.own_targets:
            texts = [value for value in given if isinstance(value, str | list | dict)]
            shape, networks = found.env.shape, (spec.settings.policy, spec.settings.critic)
            models = [
                [network.model, shape.observation_shape, outputs]
                for network, outputs in zip(networks, (shape.outputs, 1), strict=True)
                if network and network.own_target
            ]
            reads |= self._findings(
                Subject(None, spec.own_targets), {"setting": texts, "models": models}
            ).reads
        return dict(sorted((reads | {name: self.present(name) for name in names}).items()))

    def files(self, code: Fingerprint) -> tuple[Path, ...]:
        paths = (self.places.path_of(name) for name in code if is_path(name))
        return tuple(path for path in paths if path and path.is_file())

    def close(self) -> None:
        self._inspector.close()

    def _findings(self, subject: Subject, kwargs: dict[str, Any], tabular: bool = False) -> Findings:
        kwargs = dict(sorted(kwargs.items()))
        key = json.dumps([subject.env_id, subject.targets, kwargs, tabular])
        if key not in self._found:
            given = revealed(kwargs, "env.kwargs") if subject.env_id else {}
            if subject.env_id and find_program(subject.env_id, given):
                self._found[key] = self._of_program(subject.env_id, given, tabular)
            else:
                self._found[key] = self._inspector.inspect(subject, kwargs, tabular)
        return self._found[key]

    def _of_program(self, env_id: str, kwargs: dict[str, Any], tabular: bool) -> Findings:
        """It is this package's own code, so it needs no watching."""
        try:
            info = describe(env_id, kwargs)
            if tabular:
                tabular_model(env_id, kwargs)
        except UserError as error:
            raise UserError(redact(str(error))) from None
        return Findings(info, {} if info.tensor else {"mujoco": self.present("mujoco")}, wrote_files=False)


def differences(before: Fingerprint, now: Fingerprint) -> list[str]:
    """Behaviour comes last, as it follows from the rest."""
    names = [name for name in sorted(before.keys() | now.keys()) if before.get(name) != now.get(name)]
    return sorted(names, key=lambda name: (name in BEHAVIOUR, name not in before or name not in now))


def spelled(names: Iterable[str]) -> str:
    words = [f"the variable {name[1:]}" if is_variable(name) else name.removeprefix("./") for name in names]
    more = f" and {len(words) - _MOST_NAMED:,} more" if len(words) > _MOST_NAMED else ""
    return ", ".join(words[:_MOST_NAMED]) + more


def edited_meanwhile(names: Iterable[str]) -> str:
    return (
        f"What this run reads is not what the sweep was planned with ({spelled(names)}). "
        "If it was edited since, repeat the command."
    )
