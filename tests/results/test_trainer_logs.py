"""Logs that the trainers' own libraries write read back to the values that were put in."""

import json
import time
from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reading import curves, offered_columns, read_results, scores, write

import trpo_lab
from trpo_lab.errors import UserError
from trpo_lab.results.readers.folders import places, short_names
from trpo_lab.results.readers.log import as_curve


class Scripted(gymnasium.Env):
    """Each episode has two steps, and the next of these returns."""

    observation_space = action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, returns):
        self.returns, self.is_ending = iter(returns), False

    def reset(self, **options):
        return 0, {}

    def step(self, action):
        self.is_ending, ends = not self.is_ending, self.is_ending
        return 0, next(self.returns) if ends else 0, ends, False, {}


def play(monkeypatch, path, return_by_time, started=0, **options):
    from stable_baselines3.common.monitor import Monitor

    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: started)
        env = Monitor(Scripted(return_by_time.values()), str(path), **options)
        for moment in return_by_time:
            patch.setattr(time, "time", lambda moment=moment: moment)
            env.reset(), env.step(0), env.step(0)
    env.close()


def log_with_sb3(folder, rows, formats=("csv",)):
    from stable_baselines3.common.logger import configure

    logger = configure(str(folder), list(formats))
    for step, values in rows:
        for key, value in {**values, "time/total_timesteps": step}.items():
            logger.record(key, value)
        logger.dump(step)
    logger.close()


def log_events(folder, points, tag="charts/episodic_return", text=None, suffix="", **options):
    from torch.utils.tensorboard import SummaryWriter

    with SummaryWriter(str(folder), filename_suffix=suffix) as writer:
        if text:
            rows = "\n".join(f"|{key}|{value}|" for key, value in text.items())
            writer.add_text("hyperparameters", f"|param|value|\n|-|-|\n{rows}")
        for step, value in points:
            writer.add_scalar(tag, value, step, **options)


def test_copies_of_an_environment_are_one_run_in_the_order_of_time(tmp_path, monkeypatch):
    play(monkeypatch, tmp_path / "ppo/seed7/0", {101: 1, 104: 3}, started=100)
    play(monkeypatch, tmp_path / "ppo/seed7/1", {103: 2}, started=102)
    assert curves(tmp_path) == {"ppo": [{2: 1, 4: 2, 6: 3}]}


def test_a_resumed_monitor_follows_its_first_part(tmp_path, monkeypatch):
    play(monkeypatch, tmp_path / "ppo/0", {1: 1, 3: 3, 5: 5})
    play(monkeypatch, tmp_path / "ppo/1", {2: 2, 4: 4})
    play(monkeypatch, tmp_path / "ppo/0", {51: 6, 53: 8}, started=50, override_existing=False)
    with pytest.raises(UserError, match="Only some monitor files"):
        curves(tmp_path)
    play(monkeypatch, tmp_path / "ppo/1", {52: 7}, started=50, override_existing=False)
    assert curves(tmp_path) == {"ppo": [{2 * value: value for value in range(1, 9)}]}


@pytest.mark.parametrize("name", ["eval", "eval_0", "eval/0", "test/monitor.csv"])
def test_evaluation_episodes_stay_out_of_the_training_curve(tmp_path, monkeypatch, name):
    play(monkeypatch, tmp_path / "ppo/monitor.csv", {1: 1, 3: 2})
    play(monkeypatch, tmp_path / "ppo" / name, {2: 400})
    assert curves(tmp_path) == {"ppo": [{2: 1, 4: 2}]}


def test_monitors_with_names_are_runs_of_their_own_or_in_doubt(tmp_path, monkeypatch):
    for folder, names in {"a": ["ppo", "sac"], "b": ["ppo_1", "ppo_2"], "c": ["0", "monitor.csv"]}.items():
        for value, name in enumerate(names):
            play(monkeypatch, tmp_path / folder / name, {1: value})
    assert scores(tmp_path / "a") == {"ppo": [0], "sac": [1]}
    for folder, message in (("b", "may be several runs"), ("c", "same episodes twice")):
        with pytest.raises(UserError, match=message):
            scores(tmp_path / folder)


@pytest.mark.parametrize(
    "formats", [["csv"], ["json"], ["tensorboard"], ["csv", "json", "tensorboard", "log"]]
)
def test_sb3s_logger(tmp_path, formats):
    training, evaluation = "rollout/ep_rew_mean", "eval/mean_reward"
    rows = [(8, {"train/loss": 0.5}), (16, {training: 1.5}), (16, {training: 1.5}), (24, {evaluation: 9})]
    log_with_sb3(tmp_path / "sac/seed0", [*rows, (24, {training: 2.5})], formats)
    assert curves(tmp_path) == {"sac": [{16: 1.5, 24: 2.5}]}
    assert curves(tmp_path, metric="eval/return") == {"sac": [{24: 9}]}
    assert curves(tmp_path, metric="train/loss") == {"sac": [{8: 0.5}]}


def test_a_run_that_died_before_its_first_return_is_missing_and_one_that_blew_up_diverged(tmp_path):
    for seed, rows in enumerate([[1.0], [], [np.nan]]):
        log_with_sb3(tmp_path / f"ppo/seed{seed}", [(8, {"rollout/ep_rew_mean": value}) for value in rows])
    assert [run.status for run in read_results([tmp_path]).runs] == ["finished", "missing", "diverged"]


def test_all_runs_are_read_by_one_kind_of_return(tmp_path):
    log_with_sb3(tmp_path / "a", [(8, {"rollout/ep_rew_mean": 1, "eval/mean_reward": 7})])
    log_with_sb3(tmp_path / "b", [(8, {"eval/mean_reward": 8})])
    assert scores(tmp_path) == {"a": [7], "b": [8]}
    log_with_sb3(tmp_path / "c", [(8, {"rollout/ep_rew_mean": 2})])
    with pytest.raises(UserError, match="only evaluations"):
        scores(tmp_path)


def test_episodes_and_iterations_are_averaged_alike(tmp_path):
    log_events(tmp_path / "episodes", [*((step, 10) for step in range(10, 101, 10)), (200, 100)])
    log_with_sb3(
        tmp_path / "rounds", [(100, {"rollout/ep_rew_mean": 10}), (200, {"rollout/ep_rew_mean": 100})]
    )
    assert scores(tmp_path, score="mean") == {"episodes": [55], "rounds": [55]}


@pytest.mark.more
def test_a_real_off_policy_training(tmp_path):
    from stable_baselines3 import DQN
    from stable_baselines3.common.callbacks import EvalCallback
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.logger import configure

    folder = tmp_path / "dqn/seed0"
    envs = make_vec_env("CartPole-v1", 8, seed=0, monitor_dir=str(folder))
    evaluation = make_vec_env("CartPole-v1", seed=1, monitor_dir=str(folder / "eval"))
    callback = EvalCallback(evaluation, eval_freq=50, log_path=str(folder), verbose=0)
    model = DQN("MlpPolicy", envs, seed=0, device="cpu")
    model.set_logger(configure(str(folder), ["csv", "tensorboard"]))
    model.learn(1600, callback, log_interval=1)
    assert pd.read_csv(folder / "progress.csv")["time/total_timesteps"].duplicated().any()
    (run,) = read_results([tmp_path]).runs
    assert (run.arm, run.env) == ("dqn", "CartPole-v1")
    assert run.curve.values[-1] == pytest.approx(np.mean([info["r"] for info in model.ep_info_buffer]))
    means = dict(
        zip(callback.evaluations_timesteps, np.mean(callback.evaluations_results, axis=1), strict=True)
    )
    assert curves(tmp_path, metric="eval/return") == {"dqn": [means]}
    episodes = [value for env in envs.envs for value in env.get_episode_rewards()]
    assert sorted(trpo_lab.read(tmp_path, metric="monitor/r")["monitor/r"]) == sorted(episodes)


def test_evaluations_npz(tmp_path):
    (tmp_path / "ppo").mkdir()
    np.savez(
        tmp_path / "ppo/evaluations", timesteps=[5, 10], results=[[1, 3], [4, 8]], ep_lengths=[[1, 1]] * 2
    )
    assert curves(tmp_path) == {"ppo": [{5: 2, 10: 6}]}


def test_cleanrl_runs_are_grouped_by_their_settings(tmp_path):
    for number, (seed, rate) in enumerate([(1, 0.1), (2, 0.1), (1, 0.2)]):
        folder = tmp_path / f"CartPole-v1__ppo__{seed}__170000000{number}"
        text = {"seed": seed, "env_id": "CartPole-v1", "learning_rate": rate}
        log_events(folder, [(4, number), (4, number + 1)], text=text)
    assert scores(tmp_path) == {"ppo learning_rate=0.1": [0.5, 1.5], "ppo learning_rate=0.2": [2.5]}
    assert set(trpo_lab.read(tmp_path)[["env", "seed"]].itertuples(index=False)) == {
        ("CartPole-v1", "1"),
        ("CartPole-v1", "2"),
    }


def test_an_unknown_tag_is_named_by_the_user(tmp_path):
    log_events(tmp_path / "a", [(1, 0.1), (2, 0.2)], "my/reward", new_style=True, double_precision=True)
    assert curves(tmp_path, columns=offered_columns(tmp_path)) == {"a": [{1: 0.1, 2: 0.2}]}


def test_events_that_were_resumed_restarted_cut_or_damaged(tmp_path):
    log_events(tmp_path / "a", [(10, 1), (20, 2), (30, 3), (40, 4)])
    log_events(tmp_path / "a", [(30, 5), (35, 6)])
    first, second = sorted((tmp_path / "a").iterdir(), key=lambda file: int(file.suffix[1:]))
    first, second = (
        file.rename(file.with_name(f"events.out.tfevents.{n}")) for n, file in enumerate((first, second))
    )
    assert curves(tmp_path) == {"a": [{10: 1, 20: 2, 30: 5, 35: 6}]}
    content = second.read_bytes()
    second.write_bytes(content[:-9])
    assert curves(tmp_path) == {"a": [{10: 1, 20: 2, 30: 5}]}
    second.write_bytes(content[:-5] + b"\x55" + content[-4:])
    with pytest.raises(UserError, match="damaged"):
        curves(tmp_path)
    second.write_bytes(first.read_bytes())
    with pytest.raises(UserError, match="go back from 40 to 10"):
        curves(tmp_path)


def test_values_logged_without_steps_are_no_curve(tmp_path):
    log_events(tmp_path / "a", [(None, 1), (None, 2)])
    with pytest.raises(UserError, match="without a step"):
        curves(tmp_path)


@settings(max_examples=40, derandomize=True)
@given(st.lists(st.tuples(st.integers(0, 9), st.integers(10, 20)), max_size=3))
def test_resuming_keeps_what_a_replay_would(resumes):
    steps, replay = list(range(1, 31)), {}
    for back, length in resumes:
        steps += range(steps[-1] - back - 1, steps[-1] - back - 1 + length)
    for value, step in enumerate(steps):
        replay = {at: kept for at, kept in replay.items() if at < step} | {step: value}
    assert dict(zip(*as_curve((np.array(steps), np.arange(len(steps))), "", []), strict=True)) == replay


def test_tensorboards_download_says_its_tag_only_in_its_name(tmp_path):
    for tag, value in (("rollout_ep_rew_mean", 5), ("train_loss", 0.5)):
        write(tmp_path, f"Wall time,Step,Value\n1.7e9,8,{value}\n", f"run-PPO_1-tag-{tag}.csv")
    assert curves(tmp_path) == {"PPO": [{8: 5}]}
    assert curves(tmp_path, metric="train/loss") == {"PPO": [{8: 0.5}]}


def test_wandb_charts_and_histories(tmp_path):
    def chart(axis, tag):
        names = [f"{run} - {tag}{end}" for run in ("a-seed1", "a-seed2") for end in ("", "__MIN", "__MAX")]
        return write(tmp_path, f"{axis},{','.join(names)}\n1,5,5,5,,,\n2,6,6,6,7,7,7\n")

    assert curves(chart("Step", "reward")) == {"a": [{1: 5, 2: 6}, {2: 7}]}
    for arguments, message in [
        (("Step", "loss"), "--metric"),
        (("Relative Time (Process)", "reward"), "x axis"),
    ]:
        with pytest.raises(UserError, match=message):
            curves(chart(*arguments))
    history = write(tmp_path, ",_step,_runtime,global_step,charts/episodic_return\n0,0,1,64,3\n1,1,2,99,\n")
    assert curves(history) == {"results": [{64: 3}]}


def test_ray_trials_are_grouped_by_their_settings(tmp_path):
    for number, (rate, seed) in enumerate([(0.1, 1), (0.1, 2), (0.2, 1)]):
        folder = (
            tmp_path / f"PPO_Toy-v0_ab12c_0000{number}_{number}_lr={rate},seed={seed}_2026-01-01_10-00-00"
        )
        write(folder, json.dumps({"env": "Toy-v0", "lr": rate, "seed": seed}), "params.json")
        write(folder, "training_iteration,num_env_steps_sampled_lifetime\n1,10\n2,20\n3,30\n", "progress.csv")
        results = [{}, {"episode_return_mean": number}, {"episode_return_mean": np.nan}]
        lines = (
            {"training_iteration": n, "num_env_steps_sampled_lifetime": 10 * n, "env_runners": result}
            for n, result in enumerate(results, 1)
        )
        write(folder, "\n".join(map(json.dumps, lines)), "result.json")
    assert curves(tmp_path) == {"PPO lr=0.1": [{20: 0}, {20: 1}], "PPO lr=0.2": [{20: 2}]}


@pytest.mark.parametrize(
    ("name", "header"),
    [
        ("trpo/trpo_s{}/progress.txt", "TotalEnvInteracts\tAverageEpRet"),
        ("trpo/{}/progress.csv", "TimestepsSoFar,EpRewMean"),
        ("trpo/seed-00{}-2026-01-01-10-00-00/progress.csv", "TotalEnvSteps,Metrics/EpRet"),
    ],
    ids=["Spinning Up", "Baselines", "OmniSafe"],
)
def test_other_tables_of_progress(tmp_path, name, header):
    for seed in (0, 1):
        rows = f"\n1,nan\n2,{seed}\n".replace(",", "\t" if "\t" in header else ",")
        write(tmp_path, header + rows, name.format(seed))
    assert curves(tmp_path) == {"trpo": [{2: 0}, {2: 1}]}


def test_a_summary_beside_the_logs_adds_no_runs(tmp_path):
    log_with_sb3(tmp_path / "ppo/seed0", [(8, {"rollout/ep_rew_mean": 1})])
    write(tmp_path, "arm,return\nppo,1\n", "summary.csv")
    write(tmp_path, "alpha,beta\n1,2\n", "constants.csv")
    write(tmp_path, "return\n5\n3\n", "ppo/seed0/episodes.csv")
    results = read_results([tmp_path])
    assert (len(results.runs), len(results.notes)) == (1, 3)


@pytest.mark.filterwarnings("ignore:rliable")
def test_rliables_scores(tmp_path):
    matrix = np.array([[3.0, 1], [4, 2], [5, 9]])
    np.savez(tmp_path / "scores", DER=matrix, SPR=matrix[:2] + 1)
    frame = trpo_lab.read(tmp_path / "scores.npz", env="Pong,Alien")
    assert frame.query("arm == 'SPR' and env == 'Alien'")["return"].tolist() == [2, 3]
    assert scores(tmp_path / "scores.npz") == {"DER": [3, 4, 5, 1, 2, 9], "SPR": [4, 5, 2, 3]}
    by_game = write(tmp_path, json.dumps({"Pong": [1, 2], "Alien": [3, 4]}), "DER.json")
    assert scores(by_game, columns="env=key") == {"DER": [1, 2, 3, 4]}
    np.savez(tmp_path / "curves", DER=np.arange(30.0).reshape(3, 10))
    np.save(tmp_path / "pickled", {"DER": matrix})
    for name, message in {
        "DER.json": "env=key",
        "curves.npz": "curves or scores",
        "pickled.npy": "never loaded",
    }.items():
        with pytest.raises(UserError, match=message):
            scores(tmp_path / name)


@pytest.mark.parametrize(
    "names",
    [
        {"PPO_1": "PPO", "PPO_2": "PPO", "TRPO_1": "TRPO"},
        {"trpo/Toy-v1_1": "trpo", "trpo/Toy-v1_5": "trpo", "ppo/Toy-v1_1": "ppo"},
        {"a/Toy-v1/7": "a", "b/Toy-v1/run_3": "b"},
        {"x/trpo_seed1": "x", "y/trpo_seed1": "y"},
        {"batch_64": "batch_64", "batch_128": "batch_128", "lr_0.1": "lr_0.1"},
        {"batch/64": "64", "batch/128": "128"},
        {"seed0": "logs", "seed1": "logs"},
        {"seed0/PPO_1": "PPO", "seed1/PPO_1": "PPO"},
        {"Toy-v1/trpo/0/260101-100000": "trpo", "Toy-v1/trpo/5/260101-110000": "trpo"},
    ],
)
def test_folders_are_grouped_into_arms(names):
    arms = [place.arm for place in places({Path("/logs", folder): "Toy-v1" for folder in names}).values()]
    assert [short_names(arms)[arm] for arm in arms] == list(names.values())


@pytest.mark.more
def test_another_trainers_mlflow_experiment(tmp_path):
    from mlflow import MlflowClient

    uri = f"sqlite:///{tmp_path}/theirs.db"
    client = MlflowClient(uri)
    experiment = client.create_experiment("theirs", (tmp_path / "artifacts").as_uri())
    parent = client.create_run(experiment).info.run_id
    plan = [("trpo", 0, "FAILED"), ("trpo", 0, "FINISHED"), ("trpo", 1, "KILLED"), ("ppo", 0, "FINISHED")]
    for number, (algorithm, seed, status) in enumerate(plan):
        run = client.create_run(experiment, tags={"mlflow.parentRunId": parent}).info.run_id
        for key, value in {"algo": algorithm, "seed": seed, "env": "CartPole-v1", "log_dir": number}.items():
            client.log_param(run, key, value)
        for step in (10, 20):
            client.log_metric(run, "rollout/ep_rew_mean", number + step / 3, step=step)
            client.log_metric(run, "kl", number / step, step=step)
        client.set_terminated(run, status)
    with pytest.warns(UserWarning, match="did not finish"):
        frame = trpo_lab.load("theirs", uri=uri)
    assert frame.query("step == 20")[["arm", "env", "seed", "status", "return"]].to_numpy().tolist() == [
        ["algo=trpo", "CartPole-v1", "0", "finished", 1 + 20 / 3],
        ["algo=trpo", "CartPole-v1", "1", "missing", 2 + 20 / 3],
        ["algo=ppo", "CartPole-v1", "0", "finished", 3 + 20 / 3],
    ]
    assert curves("mlflow:theirs", uri=uri, metric="kl", columns="arm=algo")["ppo"] == [{10: 0.3, 20: 0.15}]
