"""What ties a report to the tracker and to the command line."""

from typing import TYPE_CHECKING

from trpo_lab.cli.command_lines import as_override, more_seeds, with_overrides
from trpo_lab.config.limits import MAX_RUNS
from trpo_lab.report.findings import Findings
from trpo_lab.report.origin import Origin
from trpo_lab.results.runs import Results, Run
from trpo_lab.tracking.records import SweepRecord

if TYPE_CHECKING:
    from trpo_lab.tracking.reader import Reader

MOST_FINGERPRINTS = 20
_WHERE_ITS_REPORT_WENT = ("report", "hydra.sweep.dir")
"""The next sweep must get a report, and must not replace this one."""


def origin_of(reader: Reader, experiment: str, results: Results, source: str) -> Origin:
    examples: dict[str, Run] = {}
    for run in results.runs:
        if run.code and run.status != "missing":
            examples.setdefault(run.code, run)
    recorded = {run: reader.provenance(str(run.run_id)) for run in [*examples.values()][:MOST_FINGERPRINTS]}
    page = reader.runs_page(experiment)
    return Origin(
        source=f"Experiment {experiment}, {source}.",
        links={(run.arm, run.env): page.address(tag) for run in results.runs if (tag := run.configuration)},
        link_note="An arm links to its runs in MLflow"
        + ("." if page.is_served else ", once trpo-lab ui is running."),
        provenance={run: facts for run, facts in recorded.items() if facts},
    )


def settling_command(record: SweepRecord, findings: Findings) -> str:
    results = findings.ranking.results
    seeds = {run.seed for run in record.runs if run.labels.get("phase") != "tuning"}
    if results.trials:
        if findings.ranking.obstacle or not (best := findings.answers[0].leader):
            return ""
        chosen = {key: as_override(value) for key, value in results.runs_of(best)[0].factors.items()}
        fresh = {"seed": f"range({max(seeds) + 1},{max(seeds) + 1 + len(seeds)})"}
        plain = {"hydra/sweeper": "population", **chosen, **fresh}
        return with_overrides(record.command, plain, without=("hydra.sweeper", *_WHERE_ITS_REPORT_WENT))
    if not (findings.still_open and (count := findings.still_open.seeds)):
        return ""
    count = max(count, len(seeds) + 1)
    if count * sum(map(len, results.arms.values())) > MAX_RUNS:
        return ""
    if record.study and isinstance(record.study["declared"]["seeds"], dict):
        return with_overrides(record.command, {"study.seeds.max": str(count)}, _WHERE_ITS_REPORT_WENT)
    return with_overrides(record.command, {"seed": more_seeds(seeds, count)}, _WHERE_ITS_REPORT_WENT)
