"""A method that never learns is flat and steady. It must not be rewarded for that."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from trpo_lab.results.runs import Results, Scale
from trpo_lab.verdicts.learning_curves import LEAST_GAIN, best_gain
from trpo_lab.verdicts.verdict import Verdict, untestable
from trpo_lab.wording import listed, number

METHOD = (
    "An arm has learned an environment if its training return rose, from its first point to its last tenth, "
    f"by at least {LEAST_GAIN} of the normalised score on average. For a grid, its best setting counts. "
    "Claims of insensitivity, stability and reaching a level leave out what was not learned."
)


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
        gains = {method: best_gain(results, own, env) for method, own in must_learn.items()}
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
