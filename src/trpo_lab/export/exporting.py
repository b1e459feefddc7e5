"""`trpo-lab export`: write a sweep's folder, all of it or none."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from trpo_lab.errors import SweepFailed, UserError
from trpo_lab.export.collecting import Source, collect
from trpo_lab.export.contents import Export
from trpo_lab.export.folder import OWN_FILES, TABLE, files_under, write_checksums, write_export
from trpo_lab.export.judging import judge
from trpo_lab.export.runs_table import runs_table
from trpo_lab.export.verifying import Verification
from trpo_lab.report.build import Options, document_of
from trpo_lab.report.canvas import Canvas
from trpo_lab.report.folder import write_folder
from trpo_lab.report.formats import as_csv, render
from trpo_lab.report.origin import Origin
from trpo_lab.results.curves import Curve
from trpo_lab.results.runs import Run
from trpo_lab.results.tracked import History, history_from
from trpo_lab.study.reporting import findings_of
from trpo_lab.wording import counted, one_line


@dataclass(frozen=True)
class Extras:
    config_dir: Path | None = None
    included: Sequence[Path] = ()
    html: bool = True


def export_runs(
    source: Source, out: Path, options: Options, extras: Extras, say: Callable[[str], None]
) -> None:
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise UserError(
            f"{out} exists and is not an empty folder. An export replaces nothing: name a new one."
        )
    collected = collect(source, options, extras.config_dir, extras.included)
    export, tracked = collected.export, history_from(source.reader)

    def history(run: Run, metric: str) -> Curve:
        return tracked(collected.sources[_place(run)], metric)

    def keeping(run: Run, metric: str) -> Curve:
        """Whichever curves the verdicts ask for are the ones that the export needs."""
        return export.curves.setdefault((int(str(run.identity)), metric), history(run, metric))

    table = runs_table(export, judge(export, keeping))
    out.resolve().parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".export-", dir=out.resolve().parent) as name:
        (folder := Path(name, "new")).mkdir()
        _write_report(folder, export, history, extras.html)
        write_export(folder, export)
        (folder / TABLE).write_bytes(as_csv(table).encode("utf-8-sig"))
        collected.files.copy_into(folder / OWN_FILES)
        write_checksums(folder)
        _move(folder, out)

    size = sum((out / name).stat().st_size for name in files_under(out))
    say(f"Exported {counted(len(export.runs), 'run')} of {source.description} to {out}: {size / 1e6:.2f} MB.")
    lines = [f"With your file {name}." for name in collected.files.files]
    lines += [f"Without {name}: {why}." for name, why in export.manifest.own_files.left_out.items()]
    lines += [f"${variable} stands for {path}." for path, variable in collected.outside.items()]
    for line in lines:
        say(one_line(line))
    findings: list[str] = []
    verification = Verification(out, findings.append)
    verification.check_contents()
    if verification.differences:
        raise SweepFailed("\n".join(["The export is written, but it does not verify:", *findings[:-1]]))


def _move(folder: Path, out: Path) -> None:
    """An empty folder that is there stays, since it may be someone's working directory."""
    if not out.exists():
        folder.rename(out.resolve())
    elif any(out.iterdir()):
        raise UserError(f"Something wrote into {out} meanwhile. Name a new folder.")
    else:
        for path in list(folder.iterdir()):
            path.move_into(out)


def _write_report(folder: Path, export: Export, history: History, with_html: bool) -> None:
    """From the export's own contents, so that it can hold nothing that they do not."""
    manifest, options, results = export.manifest, export.options, export.results()
    canvas = Canvas(results, options.formats)
    title, score, findings = findings_of(manifest.experiment, manifest.study, canvas, history, options)
    examples = {run.code: run for run in reversed(results.runs) if run.code}
    origin = Origin(
        source=f"Experiment {manifest.experiment}, {manifest.source}.",
        provenance={run: export.provenance(export.runs[_place(run)]) for run in examples.values()},
    )
    commands = {"The runs were made by:": manifest.command} if manifest.command else {}
    commands["In this folder, recompute every verdict and train a run again with:"] = "trpo-lab verify ."
    document = document_of(title, canvas, score, findings, commands, history, origin)
    left_out = {"tables/runs.csv", "tables/runs.tex", *(() if with_html else ["report.html"])}
    files = {name: content for name, content in render(document).items() if name not in left_out}
    write_folder(folder, files, document.data)


def _place(run: Run) -> int:
    return int(str(run.run_id)) - 1
