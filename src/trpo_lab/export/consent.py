"""What training an export's runs would run, beyond this package. It is read off the settings themselves."""

import functools
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from trpo_lab.config.paths import CONF
from trpo_lab.config.references import variables
from trpo_lab.config.run import RunSpec
from trpo_lab.envs.programs.registry import WRAPPERS
from trpo_lab.execution.program import Program
from trpo_lab.export.disguise import FILES_VARIABLE, strings
from trpo_lab.export.folder import files_under


def foreign_code(specs: Sequence[RunSpec | Program], files: Path, reads_files: bool) -> list[str]:
    """Empty if this package alone trains them. Else any of the files can be imported, so all are shown."""
    named = list(dict.fromkeys(line for spec in specs for line in _named_by(spec)))
    if not named and not reads_files:
        return []
    return [*named, *(f"the file {files / name}" for name in files_under(files))]


def _named_by(spec: RunSpec | Program) -> Iterator[str]:
    if isinstance(spec, Program):
        yield f"the command {shlex.join(spec.parameters['command'])}"
        yield from (f"with {{{key}}} = {value}" for key, value in spec.parameters.items() if key != "command")
        yield f"the reader of its log, {spec.reader}"
        given: list[object] = [spec.parameters]
    else:
        env, networks = spec.settings.env, filter(None, (spec.settings.policy, spec.settings.critic))
        if ":" in env.id:
            yield f"the environment {env.id}" + (f" with {env.kwargs}" if env.kwargs else "")
        if wrappers := env.stored_arguments.get(WRAPPERS):
            yield f"the wrappers {wrappers}"
        if paths := [text for text in strings(env.kwargs) if "/" in text]:
            yield f"what {env.id} makes of {', '.join(paths)}"
        yield from (f"the model {network.own_target}" for network in networks if network.own_target)
        # Not any name under trpo_lab: its modules hold all that they import.
        parts = (part for part in spec.parts.values() if part.target not in _shipped_parts())
        yield from (
            f"the part {part.target}" + (f" with {part.values}" if part.values else "") for part in parts
        )
        given = [env.stored_arguments, *(part.values for part in spec.parts.values())]
    yield from (f"given your variable {name}" for name in variables(given) if name != FILES_VARIABLE)


@functools.cache
def _shipped_parts() -> set[str]:
    configs = (path.read_text("utf-8") for path in CONF.glob("*/*.yaml"))
    return {target for text in configs for target in re.findall(r"(?m)^ *target: (\S+)$", text)}
