import re
import shutil

import pytest
from commands import ROOT, TINY, client, command, finish, folder_bits, seeded_runs, start, wait_for

FRAGILE = ["run", "-m", *TINY, "env=hazards:Fragile-v0", "rollout.envs=1", "steps=100"]


def statuses(folder):
    return sorted(run.info.status for run in seeded_runs(client(folder)))


@pytest.mark.more
def test_one_run_that_raises_does_not_take_its_population_with_it(here):
    output = command(here, *FRAGILE, "env.kwargs.share=0.3", "seed=range(6)", "workers=1", code=1)
    failed = output.count("Failed: ")
    assert 0 < failed < 6
    assert "RuntimeError: the simulator broke" in output
    assert statuses(here) == ["FAILED"] * failed + ["FINISHED"] * (6 - failed)
    status = command(here, "status")
    assert re.search(rf"trpo-lab\W+{6 - failed}\W+0\W+0\W+{failed}\W+0", status)
    assert "the simulator broke" in status


@pytest.mark.more
def test_a_killed_worker_is_reported_and_the_others_finish(here):
    output = command(
        here, *FRAGILE, "env.kwargs.fault=kill", "env.kwargs.share=1,0", "seed=0", "workers=1", code=1
    )
    assert output.index("was killed") < output.index("Trained 1 run")
    assert statuses(here) == ["FAILED", "FINISHED"]


@pytest.mark.more
def test_a_diverged_run_is_a_result_and_is_not_trained_again(here):
    arguments = ["run", *TINY, "env=Pendulum-v1", "variant=pg", "optimizer=sgd", "lr=1e12", "seed=0"]
    command(here, *arguments)
    (run,) = seeded_runs(client(here))
    assert (run.info.status, run.data.tags["trpo_lab.outcome"]) == ("FAILED", "diverged")
    assert "1 reused" in command(here, *arguments)
    assert "diverged" in command(here, "evaluate", run.info.run_id, code=2)


@pytest.mark.more
def test_edits_during_and_between_sweeps(here, checkout):
    sweep, source = (
        ["run", "-m", *TINY, "steps=5000", "variant=trpo,clip", "seed=0", "workers=1"],
        checkout / "src",
    )
    clip = source / "trpo_lab/core/updates/clip.py"
    original = clip.read_text()

    process = start(here, *sweep, source=source)
    wait_for(lambda: list(here.glob("multirun/runs/*/iterations.jsonl")))
    clip.write_text("raise SystemError\n")
    (checkout / "conf/variant/clip.yaml").write_text("[")
    finish(process)
    assert len(folder_bits(here)) == 2

    clip.write_text(original)
    shutil.copy(ROOT / "conf/variant/clip.yaml", checkout / "conf/variant")
    with (source / "trpo_lab/report/build.py").open("a") as file:
        file.write("EDITED = True\n")
    assert "2 reused" in command(here, *sweep, source=source)
    clip.write_text(original + "EDITED = True\n")
    assert "0 done already" in command(here, *sweep, "dry_run=true", source=source)


@pytest.mark.more
def test_a_data_file_that_changes_during_a_run_fails_it(here):
    (here / "map.txt").write_text("as planned")
    arguments = ["run", *TINY, "env=hazards:Scribbler-v0", "env.kwargs.paths=[map.txt]", "seed=0"]
    assert "was planned with (map.txt)" in command(here, *arguments, code=1)
    assert folder_bits(here) == {}
