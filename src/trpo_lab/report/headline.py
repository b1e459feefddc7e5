"""The words and the table at the top of a page."""

from collections.abc import Sequence

from trpo_lab.report.document import Cell, Table
from trpo_lab.report.findings import Findings
from trpo_lab.report.origin import Origin
from trpo_lab.report.summary import mean_on
from trpo_lab.results.naming import differing_keys
from trpo_lab.results.runs import Results, count_statuses
from trpo_lab.verdicts.learning_curves import PASSES
from trpo_lab.verdicts.traits import FALL, seconds
from trpo_lab.wording import counted, listed

MOST_NAMED = 4


def title_of(results: Results, findings: Findings) -> str:
    if findings.question:
        return findings.question
    methods = list(dict.fromkeys(run.method for run in results.runs))
    factors = [results.runs_of(arm)[0].factors for arm in results.arms if arm in methods]
    keys = differing_keys(factors) if all(factors) else []
    if keys and results.trials:
        compared = f"A search over {listed(keys, MOST_NAMED)}"
    elif len(keys) > 1 or (keys and len(methods) > MOST_NAMED):
        compared = f"{len(methods):,} settings of {listed(keys, MOST_NAMED)}"
    elif len(methods) <= MOST_NAMED:
        compared = " vs ".join(map(findings.ranking.short, methods))
    else:
        compared = counted(len(methods), "arm")
    return f"{compared} on {listed(results.scales, 3)}"


def overview_of(results: Results) -> str:
    counts = count_statuses({run.identity or run: run for run in results.runs}.values())
    return (
        f"{counted(len({run.method for run in results.runs}), 'arm')} on {listed(results.scales)}. "
        f"{counted(counts['runs'], 'run')} with a result, of which {counts['diverged']:,} diverged; "
        f"{counts['missing']:,} missing."
    )


def key_to_answers(findings: Findings) -> str:
    if not any(answer.tests for answer in findings.answers):
        return "These answers describe the runs below. They are not tests, and other seeds may differ."
    return (
        "“Seen” describes these runs; other seeds may differ. “Shown” passed a test of who wins more often. "
        "The chance that anything shown here is false is at most 5%, allowing for all "
        f"{counted(findings.ranking.comparisons, 'comparison')} of scores. Steadiness and cost get no test."
    )


def main_table(results: Results, findings: Findings, origin: Origin) -> Table:
    asked = {answer.name for answer in findings.answers}
    measures = {
        **{
            score.capitalize(): lambda run, score=score: results.raw_score(run, score)
            for score in findings.ranking.scores
        },
        **({"Fall": FALL.of} if "steadiness" in asked else {}),
        **({"Passes": PASSES.of, "Seconds": seconds} if "cost" in asked else {}),
    }
    rows: list[list[Cell]] = []
    for arm in findings.arms_to_draw:
        samples = [results.sample(arm, measure) for measure in measures.values()]
        for env in results.arms[arm]:
            name = f"{findings.ranking.short(arm)}: {arm}" if results.trials else arm
            name += f" on {env}" * (len(results.scales) > 1)
            rows.append([origin.linked(name, arm, env), *(mean_on(each, env).estimate for each in samples)])
    caption = _sentences(
        "Means over seeds.",
        *(answer.term for answer in findings.answers if findings.are_declared),
        _which_arms(results, findings.arms_to_draw),
        origin.link_note if origin.links else "",
    )
    return Table("summary", "At a glance", ["Arm", *measures], rows, caption)


def _which_arms(results: Results, drawn: Sequence[str]) -> str:
    if len(drawn) == len(results.arms):
        return ""
    if any(run.labels for run in results.runs):
        return "An arm that varies a setting stands here, and in the answers, at the middle of its grid."
    return f"This table and the curves have {len(drawn)} of the {len(results.arms):,} arms, the best first."


def _sentences(*sentences: str) -> str:
    return " ".join(filter(None, sentences))
