"""Plans and trains runs in this process, from the project's own configs."""

import functools

import torch
from hydra import compose, initialize_config_dir
from hydra.core.global_hydra import GlobalHydra

from trpo_lab.cli.composer import HydraComposer
from trpo_lab.config.paths import CONF
from trpo_lab.core.training import Training
from trpo_lab.execution.planner import Planner

torch.set_num_threads(1)

CONSTRAINED = [
    {**method, "constraint": constraint}
    for method in (
        {"solver": "natural"},
        {"solver": "projected"},
        {"solver": "lagrangian"},
        {"variant": "clip"},
        {"variant": "penalty"},
    )
    for constraint in ("kl", "l2")
]
METHODS = [
    *CONSTRAINED,
    {"variant": "pg"},
    {"variant": "pg", "advantage": "returns"},
    {"variant": "ppo"},
    {"recipe": "textbook"},
]


def label(overrides):
    return ",".join(str(value) for value in overrides.values())


@functools.cache
def planner():
    with initialize_config_dir(str(CONF), version_base="1.3"):
        master = compose("config", return_hydra_config=True)
        return Planner(HydraComposer(GlobalHydra.instance().config_loader(), master))


def specs(overrides, seeds=(0,)):
    runs = planner().plan(overrides, list(seeds))
    return [planner().configurations[run.identity].spec(run.seed) for run in runs]


def follow(training, count):
    """Each run's iterations, from a training that may have begun."""
    histories = [[] for _ in range(count)]
    for iterations in training:
        for iteration in iterations:
            histories[iteration.run].append(iteration)
    return histories


def train(some_specs):
    return follow(Training(some_specs), len(some_specs))


def bits(history):
    """All of a run that must repeat."""
    policy = {name: tensor.numpy().tobytes() for name, tensor in (history[-1].policy or {}).items()}
    points = [
        (each.step, each.status, {name: x.hex() for name, x in each.metrics.items() if name[:5] != "time/"})
        for each in history
    ]
    return points, policy


def series(history, metric):
    return [each.metrics[metric] for each in history if metric in each.metrics]


def final(history):
    return history[-1].metrics["eval/return"]
