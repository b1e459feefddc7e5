import os
import re
import subprocess
import tempfile
from pathlib import Path

import pytest
from commands import (
    CLUSTER_SWEEP,
    assert_store_holds,
    checkpoints,
    client,
    command,
    finish,
    folder_bits,
    kill_family,
    start,
    wait_for,
)
from programs import assert_a_program_trains

pytestmark = pytest.mark.cluster

CONFIG = """
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket={folder}/munge.socket,cred_expire=5
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SchedulerParameters=batch_sched_delay=0,sched_interval=1
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
JobRequeue=0
KillWait=1
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 RealMemory=16000
PartitionName=study Nodes=localhost Default=YES PriorityTier=1
PartitionName=cancels Nodes=localhost PriorityTier=1 PreemptMode=CANCEL
PartitionName=gracious Nodes=localhost PriorityTier=1 GraceTime=60
PartitionName=urgent Nodes=localhost PriorityTier=2 PreemptMode=OFF
"""


def slurm(env, *arguments):
    return subprocess.run(arguments, env=os.environ | env, capture_output=True, text=True).stdout


def array_id(folder):
    return next(folder.glob("multirun/slurm/*.err")).name.partition("_")[0]


@pytest.fixture(scope="module")
def cluster():
    """One node of two cores, where a job in `urgent` pre-empts those in the other partitions."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "slurm.conf").write_text(CONFIG.format(folder=folder))
        Path(folder, "key").write_bytes(os.urandom(128))
        env = {"SLURM_CONF": f"{folder}/slurm.conf"}
        files = [f"--{name}={folder}/{name}" for name in ("pid-file", "seed-file")]
        munge = [
            "munged",
            "-F",
            "--force",
            f"--key-file={folder}/key",
            f"--socket={folder}/munge.socket",
            *files,
        ]
        daemons = []
        try:
            for daemon in (munge, ["slurmctld", "-D"], ["slurmd", "-D", "-N", "localhost"]):
                daemons.append(subprocess.Popen(daemon, env=os.environ | env, cwd=folder))
                wait_for(Path(folder, "munge.socket").exists)
            wait_for(lambda: "idle" in slurm(env, "sinfo"), 40)
            yield env
        finally:
            for process in reversed(daemons):
                kill_family(process)


def test_a_preempted_array_is_requeued_and_resumes(cluster, here, local_bits):
    process = start(here, *CLUSTER_SWEEP, "executor=slurm", "workers=2", env=cluster)
    begun = wait_for(lambda: checkpoints(here))[0].with_name("iterations.jsonl")
    first_line = begun.read_text().splitlines()[0]
    slurm(cluster, "sbatch", "--partition=urgent", "--cpus-per-task=2", "--output=/dev/null", "--wrap=true")
    wait_for(lambda: "Restarts=1" in slurm(cluster, "scontrol", "show", "job"))
    finish(process)
    assert begun.read_text().splitlines()[0] == first_line
    assert folder_bits(here) == local_bits
    assert_store_holds(client(here), local_bits)


@pytest.mark.parametrize("partition", ["cancels", "gracious"])
def test_an_array_that_slurm_preempts_and_does_not_requeue_resumes(cluster, here, local_bits, partition):
    options = ["executor=slurm", "workers=2", f"slurm.partition={partition}"]
    process = start(here, *CLUSTER_SWEEP, *options, env=cluster)
    begun = wait_for(lambda: checkpoints(here))[0].with_name("iterations.jsonl")
    first_line = begun.read_text().splitlines()[0]
    urgent = ["--partition=urgent", "--cpus-per-task=2", "--output=/dev/null", "--wrap=true"]
    slurm(cluster, "sbatch", *urgent)
    output = finish(process)
    assert "(PREEMPTED)" in output
    assert begun.read_text().splitlines()[0] == first_line
    assert folder_bits(here) == local_bits


def test_a_task_that_the_user_cancels_is_not_submitted_again(cluster, here):
    """The command itself is in a job, whose way of asking for memory must not reach its tasks."""
    env = cluster | {"SLURM_MEM_PER_CPU": "100"}
    process = start(here, *CLUSTER_SWEEP, "executor=slurm", "workers=2", env=env)
    wait_for(lambda: checkpoints(here), 60)
    slurm(cluster, "scancel", "--name=trpo-lab")
    output = finish(process, code=1)
    assert "(CANCELLED)" in output
    assert "will resume" not in output


def test_a_task_that_runs_out_of_time_is_requeued_and_resumes(cluster, here, local_bits):
    """The test sends the signal by which Slurm warns of the limit, since limits are whole minutes."""
    options = ["executor=slurm", "workers=2", "slurm.time=5", "slurm.mem_per_cpu=2G", "slurm.setup=date"]
    process = start(here, *CLUSTER_SWEEP, *options, env=cluster | {"SQUEUE_PARTITION": "urgent"})
    wait_for(lambda: len({path.parent for path in checkpoints(here)}) == 4)
    first_lines = {path: path.read_text().splitlines()[0] for path in here.glob("multirun/runs/*/*.jsonl")}
    slurm(cluster, "scancel", "--signal=USR2", "--name=trpo-lab")
    wait_for(lambda: "Restarts=1" in slurm(cluster, "scontrol", "show", "job", array_id(here)))
    finish(process)
    assert "this job is timed-out" in "".join(log.read_text() for log in here.glob("multirun/slurm/*.err"))
    assert first_lines == {path: path.read_text().splitlines()[0] for path in first_lines}
    assert folder_bits(here) == local_bits
    assert_store_holds(client(here), local_bits)


def test_what_slurm_refuses_is_named(cluster, here):
    for override, words in (
        ("slurm.partition=nowhere", "nvalid partition"),
        ("slurm.partitoin=x", "partitoin"),
        ("slurm.mem_per_gpu=2G", "GPU|gres|generic resource"),  # of which this cluster has none
    ):
        assert re.search(
            words, command(here, *CLUSTER_SWEEP, "executor=slurm", override, env=cluster, code=2)
        )


def test_an_outside_program_runs_as_a_task(cluster, here):
    assert_a_program_trains(here, "executor=slurm", env=cluster)
