"""Holds a worker to the fingerprint that its job was planned with."""

import functools
from contextlib import suppress
from importlib import import_module

from trpo_lab.compiled.library import library
from trpo_lab.config.paths import PACKAGE
from trpo_lab.envs.lookup import find_spec
from trpo_lab.envs.trial import describe
from trpo_lab.errors import UserError
from trpo_lab.execution.dependencies import BEHAVIOUR, edited_meanwhile
from trpo_lab.execution.inspection import Subject, load
from trpo_lab.execution.messages import Job
from trpo_lab.execution.worker_process import LAUNCH_VARIABLES
from trpo_lab.tracking.fingerprint import Fingerprint, Places, is_variable, make_importable, training_files
from trpo_lab.tracking.watch import Watch

_loaded: Fingerprint = {}
"""What this process has taken in for good, so that no later edit can reach it."""


class Guard:
    def __init__(self, job: Job) -> None:
        """Loads the job's code. A process that has loaded a user's code must be given no other."""
        make_importable(job.code_folders)
        _import_training_code()
        self._job, self._watch = job, _watch() if job.has_own_code else None
        self._places = self._watch.places if self._watch else Places()
        self._planned = {name: value for name, value in job.code.items() if name not in BEHAVIOUR}
        _refuse(self._changed(self._planned))
        load(Subject(job.example.own_env, job.example.own_targets))
        _loaded.update({name: value for name, value in self._planned.items() if _is_read_once(name)})
        if self._watch:
            self.check()

    def check(self) -> None:
        """Raise if anything has changed that the runs so far may have read."""
        further = {name: value for name, value in self.further_reads().items() if not _is_read_once(name)}
        edited = self._changed(self._planned | further)
        env_id, kwargs = self._job.example.own_env, self._job.example.settings.env.arguments
        if self._watch:
            if env_id:
                self._watch.remember_outputs(find_spec(env_id).kwargs | kwargs, env_id)
            reads = self._watch.reads
            edited += self._watch.edited
            edited += [name for name, value in self._planned.items() if reads.get(name, value) != value]
        if not edited and env_id:
            behaviour = describe(env_id, kwargs).behaviour
            edited = [name for name in BEHAVIOUR if behaviour.get(name) != self._job.code.get(name)]
        _refuse(edited)

    def further_reads(self) -> Fingerprint:
        if self._watch:
            self._watch.drop_own_databases()
        reads = self._watch.reads if self._watch else {}
        return {name: value for name, value in reads.items() if name not in self._planned}

    def adopt(self, reads: Fingerprint) -> bool:
        """Take over what an earlier attempt read, unless some of that has changed."""
        if self._changed(reads):
            return False
        if self._watch:
            self._watch.reads |= reads
        return True

    def _changed(self, expected: Fingerprint) -> list[str]:
        unsure = [name for name, value in expected.items() if _loaded.get(name) != value]
        changed = [name for name in unsure if self._places.value_of(name) != expected[name]]
        return [name for name in changed if not (self._watch and self._watch.is_output(name))]


def _is_read_once(name: str) -> bool:
    return name == "trpo_lab" or name.endswith(".py") or is_variable(name)


def _refuse(edited: list[str]) -> None:
    if edited:
        raise UserError(edited_meanwhile(dict.fromkeys(edited)))


@functools.cache
def _watch() -> Watch:
    return Watch(LAUNCH_VARIABLES)


@functools.cache
def _import_training_code() -> None:
    """Before it is checked: from then on, an edit on disk cannot reach this process."""
    library()
    for path in training_files():
        name = ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
        if not name.startswith(("trpo_lab.compiled.source", "trpo_lab.compiled.build")):  # as compiled
            with suppress(ImportError):  # an extra that is not installed
                import_module(name)
