import itertools
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lab import planner

from trpo_lab.cli.run import run
from trpo_lab.config.paths import CONF
from trpo_lab.errors import UserError
from trpo_lab.execution.cost import WORKER_BYTES
from trpo_lab.execution.grouping import populations


def options(group):
    return sorted(path.stem for path in (CONF / group).glob("*.yaml"))


def planned(**overrides):
    return planner().plan({key.replace("__", "."): value for key, value in overrides.items()}, [0])[0]


@pytest.mark.parametrize("env", options("env"))
def test_every_preset_composes_with_every_variant(env):
    for variant, constraint in zip(options("variant"), itertools.cycle(options("constraint"))):
        run = planned(env=env, variant=variant, constraint=constraint)
        assert (run.settings["env"], run.settings["variant"]) == (env, variant)
        assert run.floor < run.reference


@pytest.mark.parametrize(
    ("base", "unread"),
    [
        ({}, {"lr": 0.5, "optimizer": "sgd", "policy__log_std": 1, "eval__max_steps": 5, "variant__beta": 3}),
        ({"constraint": "l2"}, {"solver__cg_steps": 3, "solver__damping": 1}),
        ({"variant": "ppo"}, {"delta": 1, "constraint": "l2", "schedule": "cosine", "solver": "projected"}),
        ({"variant": "clip"}, {"solver": "lagrangian", "solver__steps": 2}),
        ({"schedule": "constant"}, {"schedule__final_fraction": 0.5}),
        ({"advantage": "baseline"}, {"gae_lambda": 0.1}),
        ({"advantage": "returns"}, {"critic__lr": 1, "critic__hidden": [], "rollout__steps": 3}),
    ],
)
def test_a_setting_that_is_not_read_is_not_part_of_the_identity(base, unread):
    run = planned(**base, **unread)
    assert run.identity == planned(**base).identity
    assert set(run.unread) == {key.replace("__", ".") for key in unread}


def test_every_setting_that_is_read_is_part_of_the_identity():
    base = {"variant": "penalty", "env": "Pendulum-v1", "schedule": "adaptive"}
    settings = planner().plan(base, [0])[0].settings
    other = {
        float: lambda x: x / 2 + 0.0001,
        int: lambda x: x + 1,
        bool: lambda x: not x,
        list: lambda x: [3],
    }
    changed = [{key: other[type(value)](value)} for key, value in settings.items() if type(value) in other]
    assert len(changed) > 20
    assert (
        len({planner().plan(base | change, [0])[0].identity for change in [{}, *changed]}) == len(changed) + 1
    )


def test_two_spellings_of_a_value_are_one_run(here, capsys):
    run(["variant=pg", "lr=1e-3,0.001", "steps=1e4,10000", "gamma=1,1.0", "seed=3,3,[3,4]", "dry_run=true"])
    assert "2 runs: 0 done already, 2 to train" in capsys.readouterr().out


def test_a_sweep_over_an_unread_setting_says_so(here, capsys):
    run(["-m", "lr=0.1,0.01,0.001", "seed=0", "dry_run=true"])
    output = capsys.readouterr().out
    assert "solver=natural does not read lr, so its 3 values train once." in output
    assert "1 to train" in output


def test_an_override_that_one_variant_has_applies_there_alone():
    assert planned(variant="penalty", variant__beta=3).settings["variant.beta"] == 3
    assert planned(variant="clip", variant__beta=3).identity == planned(variant="clip").identity


def test_an_interpolation_sees_the_overrides():
    assert planned(variant="pg", lr=0.02, critic__lr="${lr}").settings["critic.lr"] == 0.02


def test_the_textbook_recipe_yields_to_the_command_line():
    plain, changed = planned(recipe="textbook").settings, planned(recipe="textbook", constraint="kl").settings
    assert (plain["solver"], plain["constraint"], plain["advantage"]) == ("projected", "l2", "returns")
    assert not any(key.startswith("critic") or (key.startswith("normalize") and plain[key]) for key in plain)
    assert changed["constraint"] == "kl"


@given(st.lists(st.integers(1, 80), min_size=1, max_size=3), st.integers(1, 9), st.integers(1, 100))
def test_populations_hold_each_run_once_fit_in_memory_and_feed_every_worker(seeds, workers, room):
    variants = zip(("trpo", "clip", "ppo"), seeds, strict=False)
    runs = [run for variant, count in variants for run in planner().plan({"variant": variant}, range(count))]
    configurations = planner().configurations
    cost = configurations[runs[0].identity].cost
    formed = populations(
        runs, configurations, workers, WORKER_BYTES + cost.working_bytes + room * cost.run_bytes
    )
    assert Counter(run.identity for each in formed for run in each) == Counter(run.identity for run in runs)
    assert all(len({run.settings["variant"] for run in each}) == 1 and len(each) <= room for each in formed)
    assert len(formed) >= min(workers, len(runs) // 2)


def test_hydras_own_keys_and_a_lists_entries_can_be_used(here, capsys):
    (here / "lake.yaml").touch()
    arguments = ["policy.hidden.0=32,16", "env=hazards:Scribbler-v0", "seed=0", "dry_run=true"]
    run([*arguments, "env.kwargs.paths=['${hydra:runtime.cwd}/lake.yaml']", "experiment=${hydra:job.name}"])
    assert "policy.hidden.0=16" in capsys.readouterr().out
    assert planned(policy__hidden__0=32).settings["policy.hidden"] == [32, 64]
    paths = planned(
        env="hazards:Scribbler-v0", variant="clip", env__kwargs__paths=["${hydra:runtime.choices.variant}"]
    )
    assert paths.settings["env.kwargs.paths"] == ["clip"]
    with pytest.raises(UserError, match="has 2 entries"):
        planned(policy__hidden__2=32)


def test_a_presets_scale_does_not_outlast_a_change_of_kwargs():
    def scale(**overrides):
        run = planned(**overrides)
        return run.floor, run.reference

    changed = {"env__kwargs__sutton_barto_reward": True}
    assert scale() == (0, 500)
    assert scale(**changed) == (None, None)
    assert scale(**changed, env__floor=-1) == (-1, None)
    assert scale(**changed, env__floor=0, env__reference=500) == (0, 500)
