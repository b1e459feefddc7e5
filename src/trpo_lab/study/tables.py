"""The tables of a study: its arms, its tuning, and the numbers behind its figures."""

import shlex
from collections.abc import Sequence

from trpo_lab.config.schema import PROBED_MULTIPLES
from trpo_lab.report.document import Cell, Table
from trpo_lab.report.summary import mean_on
from trpo_lab.report.tables import COUNTS
from trpo_lab.results.curves import seed_spread
from trpo_lab.results.runs import Score
from trpo_lab.stats.intervals import Interval
from trpo_lab.study.claims import measures
from trpo_lab.study.claims import tracks as trust
from trpo_lab.study.declaration import Choice
from trpo_lab.study.evidence import Evidence
from trpo_lab.verdicts.learning_curves import STABILITY_WINDOWS
from trpo_lab.verdicts.measure import Measure
from trpo_lab.wording import as_typed, listed


def arms_table(evidence: Evidence) -> Table:
    def role(name: str, key: str | None) -> str:
        return f"{key} (not read)" if key in evidence.record.unread.get(name, []) else key or ""

    rows: list[list[Cell]] = [
        [
            name,
            shlex.join(arm.command or ()) or as_typed(arm.settings) or "defaults",
            role(name, arm.tune),
            listed(role(name, key) for key in arm.varied),
        ]
        for name, arm in evidence.study.arms.items()
    ]
    return Table("arms", "Arms", ["Arm", "Settings", "Tuned", "Varied"], rows)


def flag(choice: Choice) -> str:
    if choice.all_tied:
        return "all tied"
    return "at the grid's edge" if choice.at_edge else ""


def tuning_table(evidence: Evidence) -> Table:
    rows: list[list[Cell]] = [
        [
            *(choice.arm, choice.env, as_typed({choice.key: choice.best})),
            f"{choice.values[0]:g} to {choice.values[-1]:g}",
            choice.returns[choice.values.index(choice.best)],
            *(choice.certainty, flag(choice), choice.runs, choice.diverged, choice.missing),
        ]
        for choice in evidence.record.choices
    ]
    header = [
        "Arm",
        "Environment",
        "Best",
        "Grid",
        f"Its {evidence.study.tuning.score} return",
        "Chosen again",
        "Flag",
        *COUNTS,
    ]
    caption = (
        "On tuning seeds, which no verdict uses. “Chosen again” is the share of resamples of those seeds "
        "that pick the same value. A missing run counts as the floor."
    )
    return Table("tuning", "Tuning", header, rows, caption)


def sensitivity_table(evidence: Evidence, score: Score) -> Table:
    """For each grid: its centre, its best and its worst setting."""
    results = evidence.results
    rows: list[list[Cell]] = []
    for method, grid in evidence.grids.items():
        keys, centre = evidence.study.arms[method].varied, evidence.main_arm(method)
        samples = {arm: results.scores(arm, score) for arm in grid.values()}
        for env in results.scales:
            means = {arm: mean_on(sample, env) for arm, sample in samples.items() if env in sample}
            if centre not in means:
                continue
            ranked = sorted(means, key=lambda arm: (means[arm].estimate, arm == centre))
            rows.append([method, env])
            for arm in (centre, ranked[-1], ranked[0]):
                settings = results.arms[arm][env][0].settings
                rows[-1] += [as_typed({key: settings[key] for key in keys}), means[arm].estimate]
            rows[-1].append(mean_on(evidence.bound_share(centre), env).estimate)
    header = ["Arm", "Environment", "Centre", "Its score", "Best", "Best score", "Worst", "Worst score"]
    caption = (
        f"The mean {results.unit(score)} on fresh seeds; “Region binds” is the share of updates that the "
        "region limited at the centre. The tables below have every setting, with intervals."
    )
    return Table("sensitivity", "Grids", [*header, "Region binds"], rows, caption)


def measures_table(evidence: Evidence, measured: Sequence[tuple[Measure, list[str]]]) -> Table:
    results = evidence.results
    rows: list[list[Cell]] = []
    for measure, arms in measured:
        for arm in arms:
            sample = results.sample(arm, measure.of)
            rows += [[measure.name, arm, env, mean_on(sample, env), len(sample[env])] for env in sample]
    ends = measures.budget_windows(results, STABILITY_WINDOWS)
    unstable = (arm for measure, arms in measured if measure.name in ("swing", "drawdown") for arm in arms)
    for arm in dict.fromkeys(unstable):
        for env in results.arms[arm]:
            grid = results.grid(arm, env, ends[env])
            rows.append(["IQR across seeds", arm, env, Interval(seed_spread(grid)), len(grid)])
    return Table("measures", "Measures", ["Measure", "Arm", "Environment", "Mean", "Runs"], rows)


def trust_table(evidence: Evidence, arms: Sequence[str]) -> Table:
    rows: list[list[Cell]] = []
    for arm in arms:
        for multiple in PROBED_MULTIPLES:
            true, *predicted = (trust.gains(evidence, arm, gain, multiple) for gain in trust.GAINS)
            for env in true:
                means = [mean_on(sample, env).estimate for sample in (true, *predicted)]
                ratios = [mean_on(trust.ratios(true, sample), env) for sample in predicted]
                rows.append([arm, env, f"{multiple:g}Δ", *means, *ratios, len(true[env])])
    header = [
        "Arm",
        "Environment",
        "Distance",
        "True",
        "Exact",
        "Sampled",
        "True / exact",
        "True / sampled",
        "Runs",
    ]
    return Table("trust", "Gains along the update", header, rows)
