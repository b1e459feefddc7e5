"""From a sweep in the tracker to the contents of its export."""

import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from trpo_lab.config.references import stored
from trpo_lab.errors import UserError
from trpo_lab.export.contents import (
    FORMAT,
    TRAINING_RETURN,
    Commit,
    Configuration,
    Export,
    ExportedRun,
    Manifest,
    Origin,
    Provenance,
)
from trpo_lab.export.disguise import Disguise
from trpo_lab.export.judging import judging_versions
from trpo_lab.export.outcome import Outcome, portable
from trpo_lab.export.own_files import Gathering, roots_of
from trpo_lab.report.build import Options
from trpo_lab.results.naming import CODE_DIGITS
from trpo_lab.results.runs import Results, Run
from trpo_lab.results.tracked import planned_run, record_outcome
from trpo_lab.tracking.fingerprint import ABSENT, is_path, is_variable
from trpo_lab.tracking.records import PlannedRun, SweepRecord, TrackedRun
from trpo_lab.tracking.run_folder import POLICY, RESULT
from trpo_lab.tracking.secrets import redact, with_references
from trpo_lab.tracking.stored_run import description_of, find_run, use_code_folders
from trpo_lab.tracking.workspace import Workspace
from trpo_lab.wording import one_line

if TYPE_CHECKING:
    from trpo_lab.tracking.reader import Reader

type Plan = PlannedRun | TrackedRun


@dataclass(frozen=True)
class Source:
    """Runs of the tracker's, as a report has them."""

    reader: Reader
    experiment: str
    description: str
    results: Results
    record: SweepRecord | None
    """Unless they are of several sweeps. It has a study only if its claims are to be judged."""


@dataclass
class Collected:
    export: Export
    sources: list[Run]
    """The runs as the tracker has them, in the export's order."""
    files: Gathering
    outside: dict[str, str]
    """Each path in the settings that the export cannot stand in for, and its variable."""


@dataclass
class _Found:
    run: Run
    plan: Plan
    outcome: Outcome | None = None
    description: dict[str, Any] = field(default_factory=dict)
    result: dict[str, Any] = field(default_factory=dict)

    @property
    def code(self) -> dict[str, str]:
        return dict(self.description.get("code", {}) | self.result.get("reads", {}))


def collect(source: Source, options: Options, config_dir: Path | None, included: Sequence[Path]) -> Collected:
    record, results = source.record, source.results
    tracked = {run.identity: run for run in source.reader.runs(source.experiment)}
    plans: Sequence[Plan] = record.runs if record else list(tracked.values())
    by_identity = {plan.identity: plan for plan in plans}
    study = record.study if record else None
    tuning = (
        [plan for plan in record.runs if plan.labels.get("phase") == "tuning"] if record and study else []
    )
    found = [_tuning_run(plan, tracked.get(plan.identity)) for plan in tuning]
    found += [_reported_run(run, by_identity[str(run.identity)]) for run in results.runs]

    given = [str(config_dir)] if config_dir else []
    recorded = dict.fromkeys(folder for each in found for folder in each.description.get("code_folders", ()))
    code_folders = use_code_folders({"code_folders": [*given, *recorded]}, None)
    reads = {read for each in found for read in each.code.items() if is_path(read[0])}
    roots = roots_of(code_folders, reads)
    disguise = Disguise(roots, [each.plan.settings for each in found])

    for each in found:
        if each.run.code and any(map(is_variable, each.code)):
            disguise.rename_fingerprint(each.run.code)
    tables = _Tables(disguise)
    runs = [tables.add(number, each) for number, each in enumerate(found, 1)]
    outside = dict(disguise.outside)
    if study:
        study = study | {key: stored(study[key]) for key in ("declared", "overridden") if key in study}
    files = Gathering(roots, disguise)
    files.add_read(reads)
    chosen = [pair for each in found for pair in (*each.plan.overrides.items(), *each.run.settings.items())]
    files.add_configs([*chosen, *([("study", study["declared"]["name"])] if study else [])])
    for path in included:
        files.include(path)
    manifest = Manifest(
        format=FORMAT,
        judged_with=judging_versions(),
        experiment=disguise(source.experiment),
        source=disguise(redact(source.description)),
        command=disguise(redact(record.command)) if record else "",
        score=options.score,
        normalize=options.normalize,
        margin=options.margin,
        notes=disguise(results.notes),
        trials=disguise(results.trials),
        study=disguise(study),
        own_files=files.summary(code_folders),
        origins=list(map(Origin.model_validate_json, tables.origins)),
        provenances=list(map(Provenance.model_validate_json, tables.provenances)),
    )
    curves = {
        (run.same_as, TRAINING_RETURN): each.run.curve
        for run, each in zip(runs, found, strict=True)
        if each.run.curve and _keeps_curve(each.run)
    }
    export = Export(manifest, list(map(Configuration.model_validate_json, tables.lines)), runs, curves)
    return Collected(export, [each.run for each in found], files, outside)


class _Tables:
    """Numbers what many runs share, by its JSON."""

    def __init__(self, disguise: Disguise) -> None:
        self._disguise = disguise
        self.lines: dict[str, int] = {}
        self.origins: dict[str, int] = {}
        self.provenances: dict[str, int] = {}
        self._firsts: dict[str, int] = {}
        self._disguised: dict[str, str] = {}

    def add(self, number: int, found: _Found) -> ExportedRun:
        run, outcome = found.run, found.outcome
        exported = ExportedRun(
            run=number,
            same_as=self._firsts.setdefault(found.plan.identity, number),
            settings=self.lines.setdefault(self._configuration(found), len(self.lines) + 1),
            seed=found.plan.seed,
            status=run.status,
        )
        if outcome is None:
            return exported
        return exported.model_copy(
            update={
                "final": run.final,
                "mean": None if _keeps_curve(run) else run.measured("mean"),
                "metrics": run.metrics,
                "behaviour": run.behaviour,
                "code": self._disguise(run.code and run.code[:CODE_DIGITS]),
                "digest": outcome.digest,
                "policy": outcome.policy,
                "origin": self.origins.setdefault(self._origin(found), len(self.origins)),
            }
        )

    def _configuration(self, found: _Found) -> str:
        run, plan = found.run, found.plan
        asked = {"settings": plan.settings, "factors": run.factors, "unread": run.unread}
        shared = {"arm": run.arm, "labels": run.labels, "floor": run.floor, "reference": run.reference}
        shared["parts"] = found.description.get("parts", {})
        if (key := json.dumps([asked, shared])) not in self._disguised:
            safe = {name: stored(dict(values)) for name, values in asked.items()}
            if safe != asked:  # version 0.1 stored secrets as they were
                shared["arm"] = with_references(run.arm)
            settings = self._disguise.settings(safe.pop("settings"))
            self._disguised[key] = json.dumps({**self._disguise(shared | safe), "settings": settings})
        return self._disguised[key]

    def _origin(self, found: _Found) -> str:
        code = found.code
        return Origin(
            provenance=self.provenances.setdefault(found.description["provenance"], len(self.provenances)),
            hardware=found.result["hardware"],
            code=portable(code),
            variables=[
                self._disguise(name[1:]) for name in code if is_variable(name) and code[name] != ABSENT
            ],
            promise=found.description.get("promise"),
            reads_files=any(map(is_path, code)),
        ).model_dump_json()


def _keeps_curve(run: Run) -> bool:
    """Tuning is most of a study, and needs only scores, unless its scale or its kind of score is open."""
    is_settled = run.floor is not None and run.reference is not None and "command" not in run.settings
    return not (is_settled and run.labels.get("phase") == "tuning")


def _tuning_run(plan: PlannedRun, tracked: TrackedRun | None) -> _Found:
    """From its folder if that is here, as tuning read it."""
    name = f"{plan.labels['arm']} tuning at {plan.labels['point']}"
    run = replace(planned_run(plan), arm=one_line(name), labels=plan.labels)
    source = (
        plan.identity if Workspace().folder(plan.identity).result().is_done else tracked and tracked.run_id
    )
    found = _read(run, plan, source) if source else None
    if found is None or found.outcome is None:
        return _Found(run, plan)
    record_outcome(run, found.result["status"], found.result["final"])
    run.curve = found.outcome.curve
    return found


def _reported_run(run: Run, plan: Plan) -> _Found:
    """Its folder is quicker to read than the tracker, but a colleague's run of that identity may differ."""
    if run.status == "missing":
        return _Found(run, plan)
    is_here = Workspace().folder(plan.identity).result().is_done
    for source in [*[plan.identity] * is_here, str(run.run_id)]:
        if (found := _read(run, plan, source)).outcome and found.outcome.agrees_with(run):
            return found
    raise UserError(
        f"The files of the run {run.run_id} are gone from MLflow, or are not those of its curve. "
        "`trpo-lab sync` or the sweep's own command puts them back."
    )


def _read(run: Run, plan: Plan, source: str) -> _Found:
    stored_run = find_run(source)
    result = json.loads(stored_run.file(RESULT) or "{}")
    if result.get("status") not in ("finished", "diverged"):
        return _Found(run, plan)
    description = description_of(stored_run)
    recorded = description.pop("provenance")
    provenance = Provenance(
        python=recorded["python"],
        packages=recorded["packages"],
        git=[Commit(**each | {"uncommitted": bool(each["uncommitted"])}) for each in recorded["git"]],
    )
    # A large study's records do not fit in memory whole.
    kept: dict[str, Any] = {
        key: description[key] for key in ("parts", "code", "code_folders", "promise") if key in description
    }
    kept["provenance"] = sys.intern(provenance.model_dump_json())
    return _Found(run, plan, Outcome.of(stored_run.points(), stored_run.file(POLICY)), kept, result)
