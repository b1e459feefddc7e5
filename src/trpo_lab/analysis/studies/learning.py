"""A method that never learns is flat and steady. It must not be rewarded for that."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from trpo_lab.analysis.intervals import Interval, Sample, shared_environments
from trpo_lab.analysis.results import Results, Run
from trpo_lab.analysis.studies.measures import settled
from trpo_lab.analysis.summary import mean_on
from trpo_lab.analysis.verdicts import Verdict, pooled_and_each, untestable
from trpo_lab.analysis.wording import in_sentence, listed

LEAST_GAIN = 0.2
METHOD = (
    "An arm has learned an environment if its training return rose, from its first point to its last tenth, "
    f"by at least {LEAST_GAIN} of the normalised score, with an interval above 0. For a grid, its best "
    "setting counts. Claims of insensitivity, stability and reaching a level leave out what was not learned."
)


def best_gain(results: Results, arms: Sequence[str], env: str) -> Interval:
    def gain(run: Run) -> float:
        if run.status == "diverged" or not run.curve:
            return 0.0
        return float(run.curve.level() - settled(run).values[0]) / results.scales[env].span

    gains = [mean_on(results.sample(arm, gain), env) for arm in arms]
    return max(gains, key=lambda gain: (has_learned(gain), gain.estimate))


def has_learned(gain: Interval) -> bool:
    return (gain.estimate or 0) >= LEAST_GAIN and (gain.low is None or gain.low > 0)


def where_learned(
    results: Results,
    must_learn: Mapping[str, Sequence[str]],
    samples: Mapping[str, Sample],
    judge: Callable[[Sequence[str]], Verdict],
) -> Verdict:
    """Judge on the environments that every method in `must_learn` learned with one of its arms."""
    arms = [arm for own in must_learn.values() for arm in own]
    environments = shared_environments(*(results.sample(arm, lambda run: 0) for arm in {*arms, *samples}))
    unlearned = {}
    for env in (env for env in results.scales if env in environments):
        gains = {method: best_gain(results, own, env) for method, own in must_learn.items()}
        if failed := {method: gain for method, gain in gains.items() if not has_learned(gain)}:
            facts = listed(f"{method} gained {in_sentence(gain)}" for method, gain in failed.items())
            in_doubt = all((gain.estimate or 0) >= LEAST_GAIN for gain in failed.values())
            unlearned[env] = Verdict(
                verdict="inconclusive" if in_doubt else "untestable", sentence=f"On {env}, {facts}."
            )

    learned = [env for env in shared_environments(*samples.values()) if env not in unlearned]
    verdict = pooled_and_each(judge, learned, samples)
    if not unlearned:
        return verdict
    if learned:
        verdict = replace(verdict, sentence=f"On {listed(learned)} only. {verdict.sentence}")
    else:
        verdict = untestable("Learning was shown on no environment, and a flat curve proves nothing here.")
        if any(part.verdict == "inconclusive" for part in unlearned.values()):
            verdict = replace(verdict, verdict="inconclusive")
    rule = f"Left out for want of learning, which takes a gain of {LEAST_GAIN} with an interval above 0."
    note = " ".join([rule, *(part.sentence for part in unlearned.values())])
    return replace(verdict.noting(note), environments=verdict.environments | unlearned)
