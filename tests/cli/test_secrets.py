"""No secret reaches a file or the terminal, and each still counts."""

import json
import re
import shlex

import pytest
from commands import TINY, command
from hypothesis import given
from hypothesis import strategies as st
from lab import planner

from trpo_lab.config.references import revealed, stored
from trpo_lab.errors import UserError

TASK = """
import gymnasium
from toy_envs import Counter

class Service(Counter):
    def __init__(self, token, url, account, api_key, fails=False):
        super().__init__()
        given = [token, url, account, api_key]
        assert [each.count("hush") for each in given] == [1] * 4
        self.given, self.fails, self.age = given, fails, 0

    def step(self, action):
        self.age += 1
        if self.fails and self.age > 50:
            raise RuntimeError(f"refused {self.given}")
        return super().step(action)

gymnasium.register("Service-v0", Service)
"""
SECRETS = ["env.kwargs.token=hush1", "env.kwargs.url='db://ada:hush2@localhost/x'"]
SECRETS += ["env.kwargs.account='user-${oc.env:ACCOUNT}'"]
SWEEP = ["run", "--config-dir", "../mine", *TINY, "env=Service", "workers=1", "seed=0"]
ACCOUNT = {"ACCOUNT": "hush3"}


@pytest.fixture
def mine(here):
    folder = here.parent / "mine"
    (folder / "env").mkdir(parents=True)
    (folder / "service.py").write_text(TASK)
    preset = "# @package _global_\nenv: {id: 'service:Service-v0', kwargs: {api_key: hush4}}"
    (folder / "env/Service.yaml").write_text(preset)
    return folder


def leaks(folder):
    return [path for path in folder.rglob("*") if path.is_file() and b"hush" in path.read_bytes()]


@pytest.mark.more
def test_secrets_are_used_counted_and_never_written(here, mine):
    output = command(
        here, *SWEEP, *SECRETS, "env.kwargs.fails=false,true", "report=true", env=ACCOUNT, code=1
    )
    assert "RuntimeError: refused" in output
    assert "hush" not in output
    assert leaks(here) == []
    (policy,) = here.glob("multirun/runs/*/policy.safetensors")
    settings = json.loads(policy.with_name("run.json").read_text())["plan"]["settings"]
    assert settings["env.kwargs.account"] == "user-${oc.env:ACCOUNT}"

    dry = [*SWEEP, "env.kwargs.fails=false", "dry_run=true", *SECRETS]
    assert "1 done already, 1 to train" in command(here, *dry, "env.kwargs.token=hush1,hush9", env=ACCOUNT)
    assert "the variable ACCOUNT" in command(here, *dry, env={"ACCOUNT": "hush9"})

    refusal = command(here, "reproduce", policy.parent.name, env=ACCOUNT, code=2)
    variable = {
        key: re.search(r"oc.env:(\w+)", str(value))[1]
        for key, value in settings.items()
        if "oc.env" in str(value)
    }
    assert "env.kwargs.api_key is not stored" in refusal
    assert f"environment variable {variable['env.kwargs.api_key']}." in refusal
    values = {"api_key": "hush4", "token": "hush1", "url": "hush2", "account": "hush3"}
    supplied = {variable[f"env.kwargs.{key}"]: value for key, value in values.items()}
    assert "Identical" in command(here, "reproduce", policy.parent.name, env=supplied)
    recorded = json.loads(policy.with_name("run.json").read_text())["provenance"]["command"]
    assert "1 done already" in command(here, *shlex.split(recorded)[1:], "dry_run=true", env=supplied)


@pytest.mark.parametrize("others", ["hydra/sweeper=basic hydra/launcher=basic", "hydra/launcher=joblib"])
@pytest.mark.more
def test_other_sweepers_and_launchers_write_none(here, mine, others):
    output = command(here, *SWEEP, *SECRETS, *others.split(), env=ACCOUNT)
    assert list(here.glob("multirun/runs/*/policy.safetensors"))
    assert ("hush" in output, leaks(here)) == (False, [])


@pytest.mark.more
def test_a_study_keeps_none(here, mine):
    (mine / "study").mkdir()
    settings = (
        "{env.kwargs.token: hush1, env.kwargs.url: 'db://a:hush2@b', env.kwargs.account: '${oc.env:ACCOUNT}'}"
    )
    (mine / "study/mine.yaml").write_text(f"environments: [Service]\narms: {{a: {{settings: {settings}}}}}")
    output = command(here, *SWEEP[:-3], "study=mine", "seed=0", "report=true", env=ACCOUNT)
    assert ("hush" in output, leaks(here)) == (False, [])


@pytest.mark.parametrize(
    "argument", ["env.kwargs.token=hush(1", "env.kwargs.token=hush1", "env.kwargs.g=${oc.env:ACCOUNT}"]
)
def test_a_refusal_shows_none(here, argument):
    assert "hush" not in command(here, "run", "env=Pendulum-v1", argument, env=ACCOUNT, code=2)


def test_a_number_from_the_environment_is_stored_as_its_reference(monkeypatch):
    monkeypatch.setenv("GRAVITY", "1.625")
    (run,) = planner().plan({"env": "Pendulum-v1", "env.kwargs.g": "${oc.decode:${oc.env:GRAVITY}}"}, [0])
    assert "1.625" not in repr(run)
    assert planner().configurations[run.identity].example.settings.env.arguments == {"g": 1.625}
    monkeypatch.setenv("GRAVITY", "1_0")
    with pytest.raises(UserError, match="cannot be stored as a reference"):
        planner().plan({"env": "Pendulum-v1", "env.kwargs.g": "${oc.decode:${oc.env:GRAVITY}}"}, [0])


KEYS = st.sampled_from(["token", "db_password", "size", "obs_key", 1, -2, 0.5, False])
LEAVES = st.sampled_from(["hush", "https://u:hush@h/?sig=hush&x=1", "http://h:80/a@b", 7, 1.5, None, True])


@given(
    st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3))
)
def test_any_value_comes_back_from_json_as_it_was(value):
    kept = stored(value)
    assert repr(revealed(json.loads(json.dumps(kept)))) == repr(value)
    assert stored(kept) == kept


def test_a_long_code_under_any_key_is_a_secret_and_an_entrys_name_is_not():
    kept = stored({"wandb_key": "0a1b2c3d4e5f" * 3, "obs_key": "robot0_eef_pos"})
    assert (kept["wandb_key"][:9], kept["obs_key"]) == ("${oc.env:", "robot0_eef_pos")
