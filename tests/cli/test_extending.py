import re
import shutil

import pytest
from commands import ROOT, TINY, client, command, seeded_runs

from trpo_lab.cli.run import run
from trpo_lab.errors import UserError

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
