import re
import shutil

import pytest
from commands import ROOT, TINY, client, command, seeded_runs

from trpo_lab.cli.run import run
from trpo_lab.errors import UserError

pytestmark = pytest.mark.more

OWN = ["variant=sign", "constraint=box", "schedule=halving", "env=Corridor", "seed=0", "report=false"]


def test_a_users_own_parts_train_and_are_part_of_the_identity(here):
    mine = shutil.copytree(ROOT / "examples/extension", here / "mine")
    arguments = ["run", "--config-dir", "mine", *OWN, "lr=0.05"]
    command(here, *arguments)
    store = client(here)
    (trained,) = seeded_runs(store)
    assert trained.data.metrics["eval/return"] == -5
    assert trained.data.params["variant.threshold"] == "1e-06"
    radii, distances = (
        store.get_metric_history(trained.info.run_id, f"update/{x}") for x in ("delta", "distance")
    )
    assert {point.value for point in radii} == {0.01, 0.005, 0.0025}
    assert 0.009 < max(point.value for point in distances) <= 0.01
    assert "mean return -5 " in command(here, "evaluate", trained.info.run_id)

    (mine / "notes.py").write_text("UNUSED = 1\n")
    assert "1 reused" in command(here, *arguments)
    (mine / "corridor.py").write_text((mine / "corridor.py").read_text().replace("-1.0", "-2.0"))
    assert "0 reused" in command(here, *arguments)
    output = command(here, "reproduce", trained.info.run_id, code=1)
    assert "first at step 512" in output
    assert re.search(r"code: <code>/corridor.py was \w+ and is now \w+", output)


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("recipe/mine", "# @package _global_\nsolver: {cg_stps: 5}", "Did you mean 'solver.cg_steps'"),
        ("variant/mine", "target: nowhere:step", "'nowhere' cannot be found"),
        ("variant/mine", "reads: [lr]", "needs a `target"),
        ("variant/mine", "target: json:dumps\nreads: [lrr]", "reads 'lrr'"),
        ("variant/mine", "target: json:dumps\nreads: [lr, critic.lr]", "two settings that end in 'lr'"),
        ("variant/mine", "target: [", "mine.yaml"),
    ],
)
def test_a_faulty_yaml_is_refused(here, name, text, words):
    (here / name).parent.mkdir()
    (here / f"{name}.yaml").write_text(text)
    with pytest.raises(UserError, match=re.escape(words)):
        run(["--config-dir", ".", name.replace("/", "=")])


def test_a_users_solver_gets_what_it_declares_and_that_is_part_of_the_identity(here, capsys):
    (here / "solver").mkdir()
    (here / "my_solver.py").write_text(
        "from trpo_lab.core.problem import Proposal\n"
        "def stay(problem, gamma=None): return Proposal(problem.surrogate.start)\n"
    )
    arguments = ["--config-dir", ".", "solver=mine", "env=Acrobot-v1", "seed=0", *TINY]
    for reads in ("constraint", "constraint, gamma"):
        (here / "solver/mine.yaml").write_text(f"target: my_solver:stay\nreads: [{reads}]")
        run(arguments)
        assert "0 reused" in capsys.readouterr().out


def test_a_users_region_is_drawn_in_its_own_measure(here):
    mine = ["--config-dir", str(ROOT / "examples/extension"), "constraint=box", "schedule=constant"]
    run([*mine, *TINY, "seed=0", "report=true", "hydra.sweep.dir=out"])
    store = client(here)
    (trained,) = seeded_runs(store)
    moved = max(point.value for point in store.get_metric_history(trained.info.run_id, "update/distance"))
    assert moved > 0
    panel = (here / "out/report/figures/distance-1.svg").read_text(encoding="utf-8")
    assert f"(longest step {moved / 0.01:.3f} Δ)" in panel


RANGED = """
target: sign_step:sign_step
reads: [constraint, lr]
threshold: 1
_settings_:
  threshold: {type: float, range: "(0, 1]", means: Smaller gradients count as 0}
"""
BUILT_IN = """
target: trpo_lab.core.updates.clip:clip
reads: [constraint, lr, optimizer]
steps: 3
max_norm: 2
"""


def plan_variant(here, text, *overrides):
    (here / "variant").mkdir(exist_ok=True)
    (here / "variant/mine.yaml").write_text(text)
    shutil.copy(ROOT / "examples/extension/sign_step.py", here)
    run(["--config-dir", ".", "variant=mine", "seed=0", "dry_run=true", *overrides])


@pytest.mark.parametrize(
    ("text", "override"), [(RANGED, "variant.threshold=0.5,1"), (BUILT_IN, "variant.max_norm=0.5,1")]
)
def test_a_declared_type_wins_over_that_of_the_default(here, capsys, text, override):
    plan_variant(here, text, override)
    assert "2 to train" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("text", "overrides", "words"),
    [
        (RANGED, ["variant.threshold=0"], "variant.threshold cannot be 0: it should be greater than 0"),
        (RANGED, ["variant.threshold=1.5"], "cannot be 1.5: it should be less than or equal to 1"),
        (RANGED.replace("(0, 1]", "0 to 1"), [], "variant._settings_ cannot be '0 to 1'"),
        (RANGED.replace("threshold: 1\n", ""), [], "needs a value for variant.threshold"),
        (BUILT_IN, ["variant.steps=0"], "variant.steps cannot be 0"),
        (BUILT_IN.replace("max_norm: 2", "max_norm: -2"), [], "variant.max_norm cannot be -2"),
        (BUILT_IN.replace("max_norm", "max_nrom"), [], "Did you mean 'variant.max_norm'"),
    ],
    ids=["open end", "closed end", "no interval", "no default", "override", "default", "misspelt"],
)
def test_a_users_yaml_is_held_to_its_own_ranges_or_to_those_of_its_target(here, text, overrides, words):
    with pytest.raises(UserError, match=re.escape(words)):
        plan_variant(here, text, *overrides)


def test_a_yaml_that_keeps_its_name_and_changes_its_target_is_another_run(here, capsys):
    (here / "schedule").mkdir()
    for target in ("linear", "cosine"):
        text = f"target: trpo_lab.core.schedules:{target}\nfinal_fraction: 0.1"
        (here / "schedule/mine.yaml").write_text(text)
        run(["--config-dir", ".", "schedule=mine", "seed=0", *TINY])
        assert "0 reused" in capsys.readouterr().out
