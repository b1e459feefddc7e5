"""Verdicts count seeds and tasks as separate observations, which holds only if they share no draws."""

import itertools

import torch
from lab import specs, train

from trpo_lab.core.streams import Purpose, Streams


def test_no_two_seeds_tasks_purposes_or_iterations_share_a_stream():
    draws = [
        generator.integers(2**62)
        for task, iteration, purpose in itertools.product(["A-v0", "B-v0"], range(3), Purpose)
        for generator in Streams([0, 1], task, iteration).generators(purpose)
    ]
    assert len(set(draws)) == 2 * 3 * len(Purpose) * 2


def test_nor_do_they_share_a_draw_of_the_kernels():
    draws = torch.cat(
        [
            Streams([0, 1], task, iteration).uniform(purpose, 100).flatten()
            for task, iteration, purpose in itertools.product(["A-v0", "B-v0"], range(20), Purpose)
        ]
    )
    assert len(draws.unique()) == len(draws)


def test_one_seed_starts_from_other_weights_on_another_task():
    """The two CartPoles differ only in their time limit, and a step this small leaves the first weights."""
    same = {"variant": "pg", "lr": 1e-9, "steps": 20, "rollout.envs": 2, "rollout.steps": 10}
    same |= {"policy.hidden": [8], "eval.episodes": 1}
    first, again, other = (
        train(specs(same | {"env": env}))[0][-1].policy["theta"]
        for env in ("CartPole-v1", "CartPole-v1", "CartPole-v0")
    )
    assert (first - again).abs().max() == 0
    assert (first - other).abs().max() > 0.1
