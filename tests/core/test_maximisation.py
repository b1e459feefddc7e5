import gc
from dataclasses import replace

import pytest
from lab import METHODS, bits, label, specs, train

from trpo_lab.config.run import Part
from trpo_lab.core.surrogate import Surrogate

TINY = {"rollout.envs": 2, "rollout.steps": 16, "steps": 64, "eval.episodes": 1}


@pytest.mark.parametrize("meaning", [0.25, "all"])
def test_a_variants_own_minibatch_need_not_be_a_count(meaning):
    plain = specs({**TINY, "variant": "pg"}, range(2))
    update = Part(
        "hazards:ignoring_minibatch", {**plain[0].parts["update"].values, "variant.minibatch": meaning}
    )
    marked = [replace(spec, parts={"update": update}) for spec in plain]
    assert list(map(bits, train(marked))) == list(map(bits, train(plain)))


@pytest.mark.parametrize("method", METHODS, ids=label)
@pytest.mark.more
def test_a_blocks_activations_do_not_wait_for_the_garbage_collector(method):
    def alive():
        return sum(type(each) is Surrogate for each in gc.get_objects())

    population = specs({**TINY, **method})
    gc.disable()
    try:
        before = alive()
        train(population)
        assert alive() == before
    finally:
        gc.enable()
