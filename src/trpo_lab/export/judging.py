"""An export's verdicts, judged again from what it holds and set against those of its report."""

import json
import math
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from importlib.metadata import version
from typing import Any

from trpo_lab.export.contents import Export
from trpo_lab.report.canvas import Canvas, Sketch
from trpo_lab.report.document import Figure
from trpo_lab.results.runs import Results, Run
from trpo_lab.results.tracked import History
from trpo_lab.study.declaration import Choice
from trpo_lab.study.evidence import Evidence
from trpo_lab.study.judging import judge_claims
from trpo_lab.study.program_runs import make_comparable
from trpo_lab.study.reporting import findings_of
from trpo_lab.study.tuning import choose
from trpo_lab.verdicts.verdict import Verdict
from trpo_lab.wording import one_line

TOLERANCE = 1e-6
"""Processors round logarithms differently, and the ends of an interval are found to 1e-7."""
_COMPARED = [
    "verdict",
    "outcome",
    "estimate",
    "low",
    "high",
    "evidence",
    "threshold",
    "margin",
    "level",
    "by",
]
_COMPARED += ["holds_together", "seeds", "seeds_needed", "details", "environments", "other"]


@dataclass
class Judged:
    results: Results
    evidence: Evidence | None
    verdicts: dict[str, Verdict]
    tuning_runs: list[Run]
    choices: list[Choice]


class _Blank(Canvas):
    def figure(self, slug: str, title: str, caption: str, sketches: Iterable[Sketch]) -> Figure:
        return Figure(slug, title, caption, [])


def judge(export: Export, history: History) -> Judged:
    study, results, tuning_runs = export.manifest.study, export.results(), list(export.as_runs(tuning=True))
    evidence = Evidence(study, results, history) if study else None
    if evidence and evidence.study.claims:
        # Its tables read curves that no verdict needs.
        verdicts = {verdict.name: verdict for verdict in judge_claims(evidence)}
    else:
        *_, findings = findings_of("", study, _Blank(results, ()), history, export.options)
        verdicts = {verdict.name: verdict for verdict in (*findings.verdicts, *findings.effects)}
        for answer in findings.answers:
            verdicts |= _tests(answer.name, answer.leader, answer.tests)
    choices = list(_chosen_again(evidence, tuning_runs)) if evidence else []
    return Judged(results, evidence, verdicts, tuning_runs, choices)


def judging_versions() -> dict[str, str]:
    return {name: version(name) for name in ("trpo-lab", "numpy", "scipy")}


def verdicts_in(report: dict[str, Any]) -> dict[str, Any]:
    """Of a report.json, by the names that `judge` gives them."""
    verdicts = {verdict["name"]: verdict for verdict in (*report["claims"], *report["effects"])}
    for answer in report["answers"]:
        verdicts |= _tests(answer["name"], answer["leader"], dict(answer["tests"]))
    return verdicts


def _tests[T](score: str, leader: str | None, tests: dict[str, T]) -> dict[str, T]:
    return {f"{leader} leads {rival} in {score} score": test for rival, test in tests.items()}


def verdict_differences(before: dict[str, Any], verdicts: dict[str, Verdict]) -> Iterator[str]:
    """Not in their sentences, which a later release may word better."""
    now = {name: json.loads(json.dumps(asdict(verdict))) for name, verdict in verdicts.items()}
    for name in before | now:
        if name not in before or name not in now:
            yield f"The verdict '{name}' {'is not in the report' if name in now else 'does not follow'}."
        elif found := next(_differences(before[name], now[name], ""), None):
            yield f"The verdict '{name}' has {found}."


def tuning_differences(judged: Judged) -> Iterator[str]:
    recorded = judged.evidence.record.choices if judged.evidence else []
    for before, now in zip(recorded, judged.choices, strict=True):
        keys = {"runs", "diverged", "best", "returns", "certainty"}
        if before.certainty is None:  # version 0.1, which also left missing runs out of its means
            keys -= {"certainty", *(("best", "returns") if before.missing else ())}
        if found := next(
            _differences(before.model_dump(include=keys), now.model_dump(include=keys), ""), None
        ):
            yield f"The tuning of {before.arm} on {before.env} has {found}."


def _chosen_again(evidence: Evidence, runs: list[Run]) -> Iterator[Choice]:
    for choice in evidence.record.choices:
        tried = [run for run in runs if (run.method, run.env) == (choice.arm, one_line(choice.env))]
        if evidence.study.arms[choice.arm].command:
            make_comparable(tried)
        if tried:
            yield choose(
                choice.arm, choice.env, choice.key, choice.values, tried, evidence.study.tuning.score
            )
        else:
            yield choice.model_copy(update={"runs": 0})


def _differences(before: Any, now: Any, place: str) -> Iterator[str]:
    if isinstance(before, list) and isinstance(now, list):
        before, now = dict(enumerate(before)), dict(enumerate(now))
    if isinstance(before, dict) and isinstance(now, dict):
        keys: Any = before | now
        if "sentence" in now:
            keys = [key for key in _COMPARED if key in before]
        elif place.endswith("details"):
            keys = before  # a later release may give more
        for key in keys:
            yield from _differences(before.get(key), now.get(key), f"{place}.{key}".removeprefix("."))
    elif not _is_same(before, now):
        yield f"{place} = {_shown(before)}, but its runs give {_shown(now)}"


def _is_same(before: Any, now: Any) -> bool:
    if isinstance(before, float) and isinstance(now, float):
        return math.isclose(before, now, rel_tol=TOLERANCE, abs_tol=TOLERANCE)
    return bool(before == now)


def _shown(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)[:80]
