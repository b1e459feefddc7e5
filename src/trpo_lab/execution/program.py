"""A run that an outside program trains: its command line, and what it is known beforehand to depend on."""

import json
import os
import re
import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from trpo_lab.config.parameters import flatten
from trpo_lab.config.paths import PACKAGE
from trpo_lab.config.references import revealed, variables
from trpo_lab.config.run import Promise
from trpo_lab.config.schema import Settings
from trpo_lab.errors import UserError, nearest
from trpo_lab.tracking.fingerprint import WHOLE_FOLDER, Fingerprint, Places, file_hash, hash_of

_PLACEHOLDER = re.compile(r"\{(\{[A-Za-z_][\w.]*\}|[A-Za-z_][\w.]*)\}")
_REQUIRED = ("seed", "env", "steps")
_OF_THE_RUN = ("seed", "out", "python", "env.kwargs")
_KWARG = "env.kwargs."
_NOT_THE_TASK = ("env.floor", "env.reference", "env.info")
SAY_WHAT_IT_READS = (
    "List the files and folders that it reads under the arm's 'reads', so that an edit trains it again. "
    "Write 'reads: []' if its arguments name them all."
)


@dataclass(frozen=True)
class Command:
    """As an arm declares it."""

    arguments: Sequence[str]
    reads: Sequence[str] | None
    columns: Mapping[str, str]
    timeout: float | None
    reader: str
    """`module:name` of the function that turns its log into a report of the run."""


@dataclass(frozen=True)
class Program:
    parameters: dict[str, Any]
    """The command, the task, the budget, and the settings that it is given."""
    reader: str
    timeout: float | None = None
    seed: int = 0
    python_path: str = field(default_factory=lambda: os.environ.get("PYTHONPATH", ""))
    """The user's. A worker has this package's own, which would break another Python."""

    promise: ClassVar[Promise] = "untried"

    @classmethod
    def of(cls, command: Command, settings: Settings) -> Program:
        known = dict(flatten(settings.model_dump()))
        known["env"] = known.pop("env.id")
        named = _placeholders(command.arguments)
        for name in sorted(named - {*known, *_OF_THE_RUN}):
            raise UserError(
                f"Its command has {{{name}}}, which is no setting. {nearest(name, [*known, *_OF_THE_RUN])} "
                f"Write {{{{{name}}}}} for the braces themselves."
            )
        named |= {key for key in known if key.startswith(_KWARG) and "env.kwargs" in named}
        of_the_task = [
            key
            for key, value in known.items()
            if key.startswith(_KWARG) or (key.startswith("env.") and value and key not in _NOT_THE_TASK)
        ]
        for name in (name for name in (*_REQUIRED, *of_the_task) if name not in named):
            raise UserError(
                f"Its command needs {{{name}}} in an argument. Otherwise the program would not train on the "
                "seed, the task and the budget of the other arms."
            )
        parameters = {"command": list(command.arguments)} | {key: known[key] for key in known if key in named}
        parameters |= {} if command.reads is None else {"command.reads": list(command.reads)}
        parameters |= {"command.columns": dict(command.columns)} if command.columns else {}
        return cls(parameters, command.reader, command.timeout)

    @property
    def described_parts(self) -> dict[str, dict[str, str]]:
        return {"log": {"target": self.reader}}

    @property
    def is_told_where_to_log(self) -> bool:
        return "out" in _placeholders(self.parameters["command"])

    def structure(self) -> str:
        return "command"

    def why_unread(self, key: str) -> str | None:
        is_read = key in self.parameters or key.startswith("env.")
        return None if is_read else "An arm's command"

    def arguments(self, out: Path) -> list[str]:
        """With the program's own path in full. They hold any secrets."""
        kwargs = {
            key.removeprefix(_KWARG): each for key, each in self.parameters.items() if key.startswith(_KWARG)
        }
        values = self.parameters | {"seed": self.seed, "out": str(out), "python": sys.executable}
        values["env.kwargs"] = kwargs

        def filled(found: re.Match[str]) -> str:
            value = found[1] if found[1].startswith("{") else revealed(values[found[1]], found[1])
            return value if isinstance(value, str) else json.dumps(value)

        name, *rest = (
            _PLACEHOLDER.sub(filled, each) for each in revealed(self.parameters["command"], "command")
        )
        if not (found := shutil.which(name)):
            raise UserError(
                f"The program '{self.parameters['command'][0]}' is not found, or is not executable. "
                "{python} stands for the Python that runs trpo-lab."
            )
        return [str(Path(found).absolute()), *rest]

    def fingerprint(self, places: Places) -> Fingerprint:
        """The same for every seed. What the program reads as it runs is added afterwards."""
        program, *rest = Program(self.parameters, self.reader).arguments(Path(os.devnull))
        is_python, declared = Path(program).name.startswith("python"), self.parameters.get("command.reads")
        if not is_python and declared is None:
            raise UserError(
                f"Only a Python program can be watched, and {program} is none. {SAY_WHAT_IT_READS}"
            )
        paths = [Path(each).absolute() for each in revealed(declared or [], "reads")]
        scripts = [Path(each).absolute() for each in rest[:1] if each.endswith(".py")]
        for path in (path for path in (*scripts, *paths) if not path.exists()):
            raise UserError(f"{path} does not exist. A command's paths start at the working directory.")
        paths += filter(None, map(named_file, rest))
        names = [places.name_of(path) + WHOLE_FOLDER * path.is_dir() for path in paths]
        # Not where a link leads: the Pythons of two environments are links to one file.
        names.append(
            "python"
            if program == sys.executable
            else re.sub(f"^{re.escape(str(Path.cwd()))}/", "./", program)
        )
        # A launcher finds the real program by this.
        names += [f"${name}" for name in (*variables(self.parameters), *(() if is_python else ["PATH"]))]
        fixed = {"PYTHONPATH": hash_of(self.python_path), "trpo_lab's log readers": self._reader_hash()}
        return dict(sorted(({name: places.value_of(name) for name in names} | fixed).items()))

    def _reader_hash(self) -> str:
        """The log is not kept, so a reader that is mended has to train the run again."""
        module = PACKAGE.parent / f"{self.reader.partition(':')[0].replace('.', '/')}.py"
        return hash_of([file_hash(path) for path in (module, *sorted(PACKAGE.glob("results/readers/*.py")))])


def named_file(argument: str) -> Path | None:
    """The file that `a.yaml` or `--config=a.yaml` names."""
    paths = (Path(text).absolute() for text in (argument, argument.partition("=")[2]))
    return next((path for path in paths if path.is_file()), None)


def _placeholders(arguments: Sequence[str]) -> set[str]:
    return {name for each in arguments for name in _PLACEHOLDER.findall(each) if not name.startswith("{")}
