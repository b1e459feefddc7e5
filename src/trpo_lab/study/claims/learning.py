"""A method that never learns is flat and steady. It must not be rewarded for that."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from statistics import fmean

from trpo_lab.results.runs import Results, Run, Scale
from trpo_lab.study.claims.measures import settled
from trpo_lab.verdicts.verdict import Verdict, untestable
from trpo_lab.wording import listed, number

LEAST_GAIN = 0.2
METHOD = (
    "An arm has learned an environment if its training return rose, from its first point to its last tenth, "
    f"by at least {LEAST_GAIN} of the normalised score on average. For a grid, its best setting counts. "
    "Claims of insensitivity, stability and reaching a level leave out what was not learned."
)


def _gain(run: Run) -> float:
    if run.status == "diverged" or not run.curve:
        return 0.0
    return float(run.curve.level() - settled(run).values[0])


def _best_gain(results: Results, arms: Sequence[str], env: str) -> float | None:
    """None if no run has a result: that is no reason to leave an environment out."""
    cells = [[_gain(run) for run in results.arms[arm][env] if run.status != "missing"] for arm in arms]
    return max((fmean(gains) for gains in cells if gains), default=None)


def where_learned(
    results: Results,
    must_learn: Mapping[str, Sequence[str]],
    environments: Sequence[str],
    judge: Callable[[Sequence[str]], Verdict],
) -> Verdict:
    """Judge on the environments that every method in `must_learn` learned with one of its arms."""
    arms = [arm for own in must_learn.values() for arm in own]
    unlearned = {}
    for env in environments:
        span = Scale.of(run for arm in arms for run in results.arms[arm][env]).span
        gains = {method: _best_gain(results, own, env) for method, own in must_learn.items()}
        failed = [
            f"{method} gained {number(gain / span)}"
            for method, gain in gains.items()
            if gain is not None and gain / span < LEAST_GAIN
        ]
        if failed:
            unlearned[env] = untestable(f"On {env}, {listed(failed)}.")

    if not (learned := [env for env in environments if env not in unlearned]):
        verdict = untestable("Learning was shown on no environment, and a flat curve proves nothing here.")
    else:
        verdict = judge(learned)
        if not unlearned:
            return verdict
        verdict = replace(verdict, sentence=f"On {listed(learned)} only. {verdict.sentence}")
    rule = f"Left out for want of learning, which takes a gain of {LEAST_GAIN}."
    note = " ".join([rule, *(part.sentence for part in unlearned.values())])
    return replace(verdict.noting(note), environments=verdict.environments | unlearned)
