import pytest
import yaml
from commands import TINY, assert_store_holds, client, command, folder_bits

from trpo_lab.cli.run import run
from trpo_lab.errors import UserError


def test_cfg_job_shows_the_composed_config(here, capsys):
    run(["variant=penalty", "variant.beta=3", "env=Hopper-v5", "--cfg", "job", "--resolve"])
    shown = yaml.safe_load(capsys.readouterr().out)
    assert (shown["variant"]["beta"], shown["env"]["id"], shown["steps"]) == (3, "Hopper-v5", 1_000_000)


def test_help_lists_the_groups(here, capsys):
    with pytest.raises(SystemExit) as ended:
        run(["--help"])
    assert ended.value.code == 0
    assert "variant: clip, penalty, pg, ppo, trpo" in capsys.readouterr().out


@pytest.mark.parametrize("other", ["hydra/sweeper=basic", "hydra.mode=RUN"])
def test_a_study_is_not_silently_dropped_by_another_sweeper(here, other):
    with pytest.raises(UserError, match="A study plans its own runs"):
        run(["study=variants", "dry_run=true", other])


@pytest.mark.more
def test_a_seed_has_the_same_bits_under_every_launcher_and_worker_count(here, tmp_path):
    sweep = ["run", "-m", *TINY, "variant=trpo,penalty", "seed=range(2)"]
    command(here, *sweep, "constraint=kl,l2", "delta=0.01,0.3", "workers=2")
    mixed = folder_bits(here)
    assert len(mixed) == 16
    others = {
        "alone": ["run", *TINY, "seed=1", "delta=0.01", "workers=1"],
        "joblib": [*sweep, "delta=0.01", "hydra/launcher=joblib", "report=true", "hydra.sweep.dir=out"],
        "basic": [*sweep, "delta=0.3", "hydra/sweeper=basic"],
    }
    for (name, arguments), count in zip(others.items(), (1, 4, 4), strict=True):
        command(tmp_path / name, *arguments)
        found = folder_bits(tmp_path / name)
        assert len(found) == count
        assert all(mixed[key] == found[key] for key in found)
        assert_store_holds(client(tmp_path / name), found)
    assert (tmp_path / "joblib/out/report/report.html").exists()
