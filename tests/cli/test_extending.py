import re
import shutil

from commands import ROOT, client, command, seeded_runs

OWN = ["variant=sign", "constraint=box", "schedule=halving", "env=Corridor", "seed=0", "report=false"]


def test_a_users_own_parts_train_and_are_part_of_the_identity(here):
    mine = shutil.copytree(ROOT / "examples/extension", here / "mine")
    arguments = ["run", "--config-dir", "mine", *OWN, "lr=0.05"]
    command(here, *arguments)
    store = client(here)
    (run,) = seeded_runs(store)
    assert run.data.metrics["eval/return"] == -5
    assert run.data.params["variant.threshold"] == "1e-06"
    radii, distances = (
        store.get_metric_history(run.info.run_id, f"update/{x}") for x in ("delta", "distance")
    )
    assert {point.value for point in radii} == {0.01, 0.005, 0.0025}
    assert 0.009 < max(point.value for point in distances) <= 0.01
    assert "mean return -5 " in command(here, "evaluate", run.info.run_id)

    (mine / "notes.py").write_text("UNUSED = 1\n")
    assert "1 reused" in command(here, *arguments)
    (mine / "corridor.py").write_text((mine / "corridor.py").read_text().replace("-1.0", "-2.0"))
    assert "0 reused" in command(here, *arguments)
    output = command(here, "reproduce", run.info.run_id, code=1)
    assert "first at step 512" in output
    assert re.search(r"code: corridor was \w+ and is now \w+", output)
