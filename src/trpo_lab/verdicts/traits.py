"""Who is steadiest, and what each arm costs. These describe; a study's claim can test them."""

from trpo_lab.results.runs import Run
from trpo_lab.verdicts.answer import NAMED_ARMS, Answer, standings
from trpo_lab.verdicts.learning_curves import LEAST_GAIN, PASSES, STABILITY_WINDOWS, best_gain, instability
from trpo_lab.verdicts.ranking import Ranking
from trpo_lab.wording import listed

FALL = instability("drawdown")


def seconds(run: Run) -> float | None:
    return run.metrics.get("time/train_seconds") if run.status == "finished" else None


def steadiness(ranking: Ranking) -> Answer | None:
    results = ranking.results
    has_curves = "mean" in ranking.scores and any(run.curve for run in results.runs)
    if ranking.obstacle or not results.has_floor or not has_curves:
        return None
    learners = [
        arm
        for arm in ranking.arms
        if all(
            (best_gain(results, [arm], env) or 0) >= LEAST_GAIN * results.scales[env].span
            for env in ranking.environments
        )
    ]
    falls = ranking.averages({arm: results.sample(arm, FALL.of) for arm in learners}, lowest_first=True)
    if falls:
        seen = standings({ranking.short(arm): fall for arm, fall in falls.items()})
        if left_out := [ranking.short(arm) for arm in ranking.arms if arm not in falls]:
            seen += (
                f" Left out, for too little learning or too short a curve: {listed(left_out, NAMED_ARMS)}."
            )
    else:
        seen = "No arm learned enough, over a long enough curve, to tell: a flat line is steady too."
    term = (
        "Fall: a curve's worst drops from its best so far, as a share of its range, once it is averaged in "
        f"{STABILITY_WINDOWS} windows, which hides brief dips. Lower is steadier."
    )
    return Answer("steadiness", "Who is steadiest?", term, seen, leader=next(iter(falls), None))


def cost(ranking: Ranking) -> Answer | None:
    passes, times = (
        ranking.averages({arm: ranking.results.sample(arm, of) for arm in ranking.arms}, lowest_first=True)
        for of in (PASSES.of, seconds)
    )
    if not passes:
        return None

    def of(arm: str) -> str:
        time = f" and {times[arm]:,.{1 if times[arm] >= 1 else 2}f} s" if arm in times else ""
        return f"{ranking.short(arm)} takes {passes[arm]:,.1f} passes{time}"

    cheapest, *others = passes
    if len(others) <= NAMED_ARMS:
        seen = "; ".join(map(of, passes))
    else:
        seen = f"{of(cheapest)}, and no arm takes fewer passes; {of(others[-1])}, and none takes more"
    term = (
        "Passes of the policy network over the data in one update, and seconds for one run, which depend "
        "on the machine and on the runs that trained beside it."
    )
    return Answer("cost", "What does each cost?", term, f"{seen}.", leader=cheapest)
