"""The tables that every report has."""

from collections.abc import Sequence

from trpo_lab.report.document import Cell, Table
from trpo_lab.report.summary import ArmSummary
from trpo_lab.results.runs import Results, Score
from trpo_lab.results.score_kinds import kind_of_score
from trpo_lab.stats.intervals import Interval
from trpo_lab.verdicts.verdict import By, Verdict
from trpo_lab.wording import ABSENT, listed

POOLED = "together"
COUNTS = ["Runs", "Diverged", "Missing"]
IQM = "The IQM is the mean of the middle half of the runs."
LOSSES = "A diverged run's numbers stopped being finite; a missing one failed or never ended."
DETAILS = {
    "probability_of_improvement": "P(improvement)",
    "decades_shown": "Decades shown",
    "decades_seen": "Decades seen",
    "decades_below": "Shown below the best",
    "decades_above": "Shown above the best",
    "threshold": "Threshold return",
}


def returns_table(arms: Sequence[ArmSummary], score: Score, quantity: str = "return") -> Table:
    rows: list[list[Cell]] = [
        [arm.name, env, cell.mean, cell.iqm, cell.runs, cell.diverged, cell.missing]
        for arm in arms
        for env, cell in arm.environments.items()
    ]
    caption = f"In each environment's own units, with 95% intervals across seeds. {IQM} {LOSSES}"
    header = ["Arm", "Environment", "Mean", "IQM", *COUNTS]
    return Table("returns", f"{score.capitalize()} {quantity}", header, rows, caption)


def scores_table(arms: Sequence[ArmSummary], unit: str) -> Table:
    rows: list[list[Cell]] = [
        [arm.name, arm.mean, arm.iqm, arm.median, arm.optimality_gap, arm.runs, arm.diverged, arm.missing]
        for arm in arms
    ]
    caption = (
        "Over each arm's environments, with 95% intervals. Mean and median are of the environments' means. "
        f"{IQM} The optimality gap is the mean shortfall from a score of 1."
    )
    header = ["Arm", "Mean", "IQM", "Median", "Optimality gap", *COUNTS]
    return Table("scores", unit.capitalize(), header, rows, caption)


def _seeds(verdict: Verdict) -> str:
    """`20` if the arms have as many as each other, else `10 and 25`."""
    by_arm = [sorted(set(by_env.values())) for by_env in verdict.seeds.values()]
    words = [str(counts[0]) if len(counts) == 1 else f"{counts[0]} to {counts[-1]}" for counts in by_arm]
    return listed(dict.fromkeys(words))


def _interval(verdict: Verdict) -> Interval:
    return Interval(verdict.estimate, verdict.low, verdict.high)


def _outcome(verdict: Verdict, by: By) -> str:
    answer = verdict if verdict.by == by else verdict.other
    return answer.outcome if answer and answer.verdict != "untestable" else ABSENT


def verdicts_table(verdicts: Sequence[Verdict], slug: str = "verdicts") -> Table:
    rows: list[list[Cell]] = [
        [
            *(verdict.name, verdict.verdict, _interval(verdict), verdict.margin, _seeds(verdict)),
            *(verdict.by or ABSENT, _outcome(verdict, "mean"), _outcome(verdict, "rank")),
            {True: "yes", False: "no", None: ABSENT}[verdict.holds_together],
        ]
        for verdict in verdicts
    ]
    header = ["Claim", "Verdict", "Estimate", "Margin", "Seeds", "By", "Mean", "Rank", "Together"]
    return Table(slug, slug.capitalize(), header, rows)


def evidence_table(verdict: Verdict) -> Table:
    """Each environment's result beside the pooled one."""
    parts = list(verdict.environments.items())
    if verdict.pooled:
        parts.insert(0, (POOLED, verdict))
    details = [key for key in DETAILS if any(key in part.details for _, part in parts)]
    rows: list[list[Cell]] = [
        [name, part.verdict, part.outcome, _interval(part), _seeds(part), *map(part.details.get, details)]
        for name, part in parts
    ]
    header = [
        "Environment",
        "Verdict",
        "Outcome",
        f"Estimate [{verdict.level:.0%} interval]" if verdict.level else "Estimate",
        "Seeds",
        *(DETAILS[key] for key in details),
    ]
    chance = "P(improvement) is the chance that a run of the first arm beats a run of the second."
    return Table("evidence", verdict.name, header, rows, footnote=chance * ("P(improvement)" in header))


def scales_table(results: Results) -> Table:
    rows: list[list[Cell]] = [
        [env, float(scale.floor), float(scale.reference), "preset" if scale.from_preset else "these data"]
        for env, scale in results.scales.items()
    ]
    caption = (
        "Where an environment has no preset, the floor is the lowest return seen (or 0, if that is lower) "
        "and the reference is the highest final score. No verdict rests on such a scale."
    )
    from_data = not all(scale.from_preset for scale in results.scales.values())
    header = ["Environment", "Floor", "Reference", "Taken from"]
    return Table("scales", "Floors and references", header, rows, caption if from_data else "")


def losses_table(results: Results) -> Table:
    rows: list[list[Cell]] = []
    for arm, by_env in results.arms.items():
        for env, runs in by_env.items():
            for status in ("diverged", "missing"):
                if seeds := [run.seed for run in runs if run.status == status]:
                    rows.append([arm, env, status, len(seeds), listed(seeds, most=30)])
    return Table(
        "lost-runs", "Diverged and missing runs", ["Arm", "Environment", "Status", "Runs", "Seeds"], rows
    )


def runs_table(results: Results) -> Table:
    rows: list[list[Cell]] = [
        [
            *(run.arm, run.env, str(run.seed), run.status),
            *(results.raw_score(run, "final"), results.raw_score(run, "mean")),
            int(run.curve.steps[-1]) if run.curve else None,
            run.run_id or "",
            *(kind_of_score(run, "final"), int(run.budget) if run.budget else None, run.floor, run.reference),
            *([results.metric.name] if results.metric else []),
        ]
        for run in results.runs
    ]
    header = ["arm", "env", "seed", "status", "final", "mean", "last step", "run id"]
    header += ["final is", "budget", "floor", "reference", *(["metric"] if results.metric else [])]
    return Table("runs", "Runs", header, rows)


def budgets_table(results: Results, score: Score) -> Table:
    rows: list[list[Cell]] = []
    for arm, by_env in results.arms.items():
        for env, runs in by_env.items():
            runs = [run for run in runs if run.status == "finished"]
            ends = [int(run.budget or run.curve.steps[-1]) for run in runs if run.budget or run.curve]
            steps = " to ".join(f"{end:,}" for end in dict.fromkeys([min(ends), max(ends)])) if ends else None
            kinds = dict.fromkeys(kind_of_score(run, score) for run in runs)
            tags = dict.fromkeys(
                run.logged_as or ("train/return" if run.run_id else "")
                for run in runs
                if run.curve and not (score == "final" and run.is_evaluated)
            )
            rows.append([arm, env, steps, listed(kinds), listed(filter(None, tags))])
    caption = "Steps are the budget of our runs, and the end of the curve for others."
    return Table(
        "budgets",
        "Budgets and kinds of score",
        ["Arm", "Environment", "Steps", "Score", "Curve"],
        rows,
        caption,
    )
