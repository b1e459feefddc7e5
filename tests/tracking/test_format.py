"""What users have stored must always open. Each `format-N/` is a real `multirun/`: never rewrite it."""

import json
import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from commands import assert_store_holds, client, command, folder_bits, start
from safetensors.numpy import load_file

import trpo_lab
from trpo_lab.errors import UserError
from trpo_lab.tracking.sync import sync


@pytest.fixture(params=[1, 2])
def version(request):
    return request.param


@pytest.fixture
def stored(here, version, monkeypatch):
    monkeypatch.setenv("GRAVITY", "9.5")  # format 2's run refers to it
    shutil.copytree(Path(__file__).with_name(f"format-{version}"), here / "multirun")
    (folder,) = here.glob("multirun/runs/*")
    return folder


def test_it_is_sent_to_a_store_and_read_back(stored, here):
    (here / "multirun/sweeps/cut-short.json").write_text("")
    sync(print)
    assert_store_holds(client(here), folder_bits(here), "sample")
    frame = trpo_lab.load("sample", sweep="latest")
    assert frame.step.tolist() == [800, 1600, 2400]
    assert frame.eval_return.iloc[-1] == json.loads((stored / "result.json").read_text())["final"]


def test_its_policy_acts_as_the_documented_layout_says(stored, version):
    saved, observation = load_file(stored / "policy.safetensors"), np.float32([0.6, -0.8, 2.0])
    features = np.clip((observation - saved["mean"]) * saved["scale"], -saved["limit"], saved["limit"])
    first, first_bias, last, last_bias, _ = np.split(saved["theta"], [12, 16, 20, 21])
    expected = np.tanh(features @ first.reshape(3, 4) + first_bias) @ last + last_bias
    expected *= 1 if version == 1 else 2  # format 2's run scales its actions to the torque's limit
    assert saved["mean"].any()
    assert trpo_lab.load_policy(stored)(observation) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("version", [1])
@pytest.mark.more
def test_a_run_of_older_libraries_is_not_current_and_names_the_versions_that_it_needs(stored, here):
    output = start(here, "reproduce", stored.name).communicate()[0]  # its bits hold on some processors
    assert (
        "other code, and needs Python 3.11.7 with gymnasium==1.4.0 numpy==2.4.6 torch==2.13.0+cpu." in output
    )
    assert "mean return" in command(here, "evaluate", stored.name, "--episodes", "2")


@pytest.mark.parametrize("version", [1])
@pytest.mark.parametrize(
    ("overrides", "scale"),
    [
        ({}, [-1600, -140]),
        ({"env.kwargs.g": 2.0}, []),
        ({"env.kwargs.g": 2.0, "env.floor": -1600.0, "env.reference": -140.0}, [-1600, -140]),
    ],
    ids=["the preset's task", "another task", "another task with a declared scale"],
)
def test_a_presets_scale_holds_only_for_the_presets_task(stored, here, overrides, scale):
    """Format 1 recorded the preset's floor and reference whatever the kwargs."""
    (path,) = here.glob("multirun/sweeps/*.json")
    record = json.loads(path.read_text())
    record["runs"][0]["overrides"] |= overrides
    path.write_text(json.dumps(record))
    sync(print)
    frame = trpo_lab.load("sample", sweep="latest")
    assert frame.reindex(columns=["floor", "reference"]).iloc[0].dropna().tolist() == scale


def test_a_later_format_is_refused(stored):
    path = stored / "run.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 3}))
    with pytest.raises(UserError, match="Upgrade"):
        trpo_lab.load_policy(stored)


def test_an_mlflow_store_that_0_1_wrote_opens_without_its_run_folders(here):
    shutil.unpack_archive(Path(__file__).with_name("store-of-0.1.tar.xz"), here)
    kept = {
        "variant=" + json.loads(path.read_text())["plan"]["settings"]["variant"]: path.with_name(
            "result.json"
        )
        for path in here.glob("multirun/artifacts/*/artifacts/run.json")
    }
    frame = trpo_lab.load("sample", sweep="latest")
    assert frame.step.tolist() == [1200, 2400] * 2
    finals = frame.groupby("arm").eval_return.last().to_dict()
    assert finals == {arm: json.loads(path.read_text())["final"] for arm, path in kept.items()}
    assert trpo_lab.load_policy(frame.run_id[0])(np.float32([1, 0, 0])).shape == (1,)


def test_a_gru_stored_in_torchs_order_still_balances_the_pole():
    policy = trpo_lab.load_policy(Path(__file__).with_name("format-2-gru"))
    env = gymnasium.make("CartPole-v1")
    observation, _ = env.reset(seed=0)
    for _ in range(500):
        observation, _, has_fallen, *_ = env.step(policy(observation))
        assert not has_fallen
