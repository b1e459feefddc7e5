import resource

import pytest
from commands import command

from trpo_lab.cli.run import run
from trpo_lab.errors import UserError


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("detla=0.1", ["'detla'", "'delta'"]),
        ("detla=0.1,0.2", ["'detla'", "'delta'"]),
        ("+typo=1", ["'typo'", "Did you mean"]),
        ("++critic.lrr=1", ["'critic.lrr'", "'critic.lr'"]),
        ("+critc.lr=1", ["'critc.lr'", "'critic.lr'"]),
        ("+typo=null", ["'typo'"]),
        ("varient=clip", ["'varient'", "'variant'"]),
        ("variant=clp", ["'clp'", "'clip'"]),
        ("variant=trpo,clp", ["'clp'", "'clip'"]),
        ("variant=[trpo,clip]", ["variant", "Choices"]),
        ("variant=3", ["variant"]),
        ("study=stabilty", ["'stabilty'", "'stability'"]),
        ("variant=penalty variant.betta=2", ["'variant.betta'", "'variant.beta'"]),
        ("variant=penalty variant.beta=-2", ["variant.beta", "-2", "greater than or equal to 0"]),
        ("variant.target=os:system", ["'variant.target'"]),
        ("solver.fisher_fraction=0", ["solver.fisher_fraction", "greater than 0"]),
        ("gamma=1.5", ["gamma", "1.5", "less than or equal to 1"]),
        ("gamma=0.9,nan", ["gamma", "finite"]),
        ("gamma=true", ["gamma", "number"]),
        ("delta=0", ["delta", "greater"]),
        ("steps=10.5", ["steps", "integer"]),
        ("critic=3", ["'critic' is a section"]),
        ("lr.x=3", ["lr.x"]),
        ("~gamma", ["'gamma' needs a value"]),
        ("optimizer=adamw", ["optimizer", "'sgd' or 'adam'"]),
        ("policy.hidden=[64,0]", ["policy.hidden", "greater"]),
        ("policy.hidden=[100000]", ["policy.hidden", "8192"]),
        ("rollout.envs=100000 rollout.steps=100000", ["10,000,000", "rollout.envs"]),
        ("policy.hidden=[8192,8192] rollout.steps=500000", ["GB", "policy.hidden"]),
        ("env=Cartpole-v1", ["Cartpole-v1", "CartPole-v1"]),
        ("env=CartPole-v1,Pendulm-v1", ["Pendulm-v1", "Pendulum-v1"]),
        ("env=nowhere:Thing-v0", ["nowhere"]),
        ("env=Pendulum-v1 env.kwargs.gg=3", ["'gg'", "'g'"]),
        ("env=toy_envs:Counter-v0 advantage=returns", ["time limit", "max_episode_steps"]),
        ("env.id=Pendulum-v1", ["env=Pendulum-v1"]),
        ("env=toy_envs:Unseeded-v0", ["different episodes for one seed"]),
        ("constraint=null,l2", ["no constraint", "kl, l2"]),
        ("probe=trust", ["CartPole-v1"]),
        ("env.floor=600", ["env.floor", "env.reference"]),
        ("env.reference=1e-300", ["env.reference", "1e-50"]),
        ("seed=-1", ["seed", "greater"]),
        ("seed=[]", ["no runs"]),
        ("seed=range(0)", ["no values"]),
        ("seed=range(0,5,0)", ["step of 0"]),
        ("seed=range(1000) lr=range(1,1000)", ["999,000", "100,000"]),
        ("lr=interval(0,1)", ["Optuna"]),
        ("workers=0", ["workers"]),
        ("workers=1,2", ["'workers' cannot be swept"]),
        ("executor=slurm slurm.time=4:00:00", ["slurm.time", "whole minutes"]),
        ("executor=slurm slurm.time=2", ["slurm.time=2", "no time to train"]),
        ("executor=slurm slurm.mem=lots", ["slurm.mem", "4G"]),
        ("gamma", ["'gamma'", "key=value"]),
        ("gamma=${nothing}", ["nothing"]),
        ("--config-dir nowhere", ["nowhere"]),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(tmp_path, monkeypatch, arguments, words):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UserError) as refusal:
        run(arguments.split())
    message = str(refusal.value)
    assert [word for word in words if word not in message] == [], message
    assert len(message.splitlines()) <= 2
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("override", "words"),
    [
        ("seed=range(100000000)", "the limit is 100,000"),
        ("policy.hidden=[8192,8192,8192,8192]", "this machine allows 2.0 GB"),
        ("variant=clp", "Did you mean 'clip'?"),
    ],
)
@pytest.mark.more
def test_the_command_refuses_in_one_line_under_a_cap_on_memory(tmp_path, override, words):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9, 2 * 10**9))

    (line,) = command(tmp_path, "run", "-m", override, code=2, preexec_fn=cap).splitlines()
    assert words in line
