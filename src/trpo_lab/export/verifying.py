"""`trpo-lab verify`: check an export's files, judge its verdicts again, and train some of its runs."""

import json
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from trpo_lab.errors import UserError
from trpo_lab.execution.reproduce import changes
from trpo_lab.export.consent import foreign_code
from trpo_lab.export.contents import Export, ExportedRun
from trpo_lab.export.folder import (
    MANIFEST,
    OWN_FILES,
    TABLE,
    changed_files,
    check_is_export,
    read_export,
    reading,
)
from trpo_lab.export.judging import (
    judge,
    judging_versions,
    tuning_differences,
    verdict_differences,
    verdicts_in,
)
from trpo_lab.export.retraining import repeat, spec_of, what_is_lacking, working_directory
from trpo_lab.export.runs_table import runs_table, table_differences
from trpo_lab.report.folder import MANIFEST as REPORT
from trpo_lab.tracking.secrets import redact
from trpo_lab.wording import CONTROL_CHARACTERS, counted

MOST_SHOWN = 20


@dataclass(frozen=True)
class Draw:
    runs: int
    seed: int
    numbers: Sequence[int] = ()
    """These runs, in place of any that are drawn."""


class Verification:
    def __init__(self, folder: Path, say: Callable[[str], None]) -> None:
        self._folder, self._say_as_is = folder, say
        self.differences = 0
        self.untrained = 0
        """The runs that were to be trained, and could not be."""

    def check_contents(self) -> Export:
        """It runs no code of the folder's."""
        folder = self._folder
        check_is_export(folder)
        changed = changed_files(folder)
        # A spreadsheet changes the table's bytes whenever it saves, so that goes by its cells.
        self._report([f"{name} {fate}." for name, fate in changed.items() if name != TABLE])
        export = read_export(folder)
        try:
            judged = judge(export, export.history)
            table = runs_table(export, judged)
        except (LookupError, ValueError, TypeError, ArithmeticError, StopIteration, AssertionError) as error:
            raise UserError(
                f"{folder} is malformed: its runs are not those of the sweep in its {MANIFEST} ({error!r})."
            ) from None
        with reading(folder / REPORT) as path:
            reported = verdicts_in(json.loads(path.read_bytes()))
        if others := [*verdict_differences(reported, judged.verdicts), *tuning_differences(judged)]:
            self._report(others)
            for line in changes("version", export.manifest.judged_with, judging_versions()):
                self._say(line)
        with reading(folder / TABLE) as path:
            cells = list(table_differences(path, table, export, TABLE not in changed))
        self._report(cells)
        tuned = f" and {counted(len(judged.choices), 'choice')} of tuning" * bool(judged.choices)
        verdicts, runs = counted(len(judged.verdicts), "verdict"), counted(len(export.runs), "run")
        self._say(f"Recomputed {verdicts}{tuned} from {runs}.")
        return export

    def check_runs(self, export: Export, draw: Draw, is_trusted: Callable[[], bool]) -> None:
        if not (runs := self._drawn(export, draw)):
            return
        files = self._folder / OWN_FILES
        reads_files = any(export.origin(run).reads_files for run in runs)
        if foreign := foreign_code([spec_of(export, run) for run in runs], files, reads_files):
            self._say("Training runs code that the folder chose, with all your rights:")
            for line in foreign:
                self._say(f"  {line}")
            if not is_trusted():
                self._say("Nothing was run. Read that code, then add --trust; or give --runs 0.")
                self.untrained = len(runs)
                return
        with working_directory(files if foreign else None, export.manifest.own_files) as code_folders:
            for run in runs:
                self._check_run(export, run, code_folders)

    def _check_run(self, export: Export, run: ExportedRun, code_folders: list[str]) -> None:
        try:
            lines = repeat(export, run, code_folders)
        except UserError as error:
            self.untrained += 1
            state, lines = (
                "could not be trained",
                [*redact(str(error)).splitlines(), *what_is_lacking(export, run)],
            )
        else:
            self.differences += bool(lines)
            state = "differs" if lines else f"identical (digest {run.digest})"
        self._say(f"R{export.name_of(run)[1:]}: {state}.")
        for line in lines:
            self._say(f"  {line}")

    def _drawn(self, export: Export, draw: Draw) -> list[ExportedRun]:
        whole = {run.run: run for run in export.runs if run.status != "missing"}
        if absent := [number for number in draw.numbers if number not in whole]:
            raise UserError(f"The export has no run {absent[0]} with a result. {TABLE} has their numbers.")
        if draw.numbers or not draw.runs:
            return [whole[number] for number in draw.numbers]
        if not (distinct := [run for run in whole.values() if run.same_as == run.run]):
            raise UserError("No run of this export has a result to compare with. Give --runs 0.")
        count = min(draw.runs, len(distinct))
        self._say(f"Drew {count:,} of {counted(len(distinct), 'run')} to train again (--seed {draw.seed}).")
        return random.Random(draw.seed).sample(distinct, count)

    def _report(self, differences: list[str]) -> None:
        self.differences += len(differences)
        for line in _first_few(differences):
            self._say(line)

    def _say(self, line: str) -> None:
        """The folder's text must not steer the terminal that shows what it would run."""
        self._say_as_is(CONTROL_CHARACTERS.sub(lambda found: ascii(found[0])[1:-1], line))


def _first_few(lines: list[str]) -> Iterator[str]:
    shown = lines if len(lines) <= MOST_SHOWN else [*lines[: MOST_SHOWN - 1], lines[-1]]
    yield from shown
    if len(lines) > len(shown):
        yield f"And {len(lines) - len(shown):,} more of these."
