"""The promise of the same bits on any processor. No digest here may depend on the machine that checks it."""

import json
import os
import platform
import subprocess
import sys
from pathlib import Path

import golden
import pytest
import torch
from lab import bits, label, specs, train
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from trpo_lab.core import rollout

EXPECTED = json.loads(Path(__file__).with_name("golden.json").read_text())
HELD_BACK = {
    "AVX2": {
        "NUMBA_CPU_NAME": "haswell",
        "ATEN_CPU_CAPABILITY": "avx2",
        "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
        "OPENBLAS_CORETYPE": "Haswell",
        "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    },
    "SSE4.2, with no FMA": {
        "NUMBA_CPU_NAME": "nehalem",
        "ATEN_CPU_CAPABILITY": "default",
        "NPY_DISABLE_CPU_FEATURES": "X86_V3 X86_V4 AVX512_ICL AVX512_SPR",
        "OPENBLAS_CORETYPE": "Nehalem",
        "MKL_ENABLE_INSTRUCTIONS": "SSE4_2",
        "MKL_CBWR": "COMPATIBLE",
        "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX,-AVX2,-FMA,-FMA4,-AVX512F",
    },
}
# IEEE 754 fixes the result of each, or else it does no arithmetic.
EXACT = """
    add sub rsub mul div true_divide reciprocal neg abs sign clamp relu threshold_backward amax nextafter
    nan_to_num where masked_fill cat stack constant_pad_nd clone contiguous copy to _to_copy fill zero eye
    gather scatter index index_put index_select index_copy index_add zeros zeros_like ones ones_like full
    full_like empty empty_like new_empty new_zeros new_tensor scalar_tensor lift_fresh detach alias view
    view_as _unsafe_view reshape flatten unflatten expand expand_as squeeze unsqueeze slice select unbind
    split split_with_sizes chunk transpose permute movedim t mT numpy_T slice_backward select_backward pad
    max resolve_conj resolve_neg
"""


class Arithmetic(TorchDispatchMode):
    """Lists the operations of torch that give floats, but for those that are exact."""

    def __init__(self):
        super().__init__()
        self.found = set()

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        result = func(*args, **(kwargs or {}))
        name, is_fused = func.overloadpacket.__name__.removesuffix("_"), "alpha" in (kwargs or {})
        floats = any(
            isinstance(each, torch.Tensor) and each.is_floating_point() for each in tree_leaves(result)
        )
        if floats and (is_fused or name not in EXACT.split()):
            self.found.add(name)
        return result


@pytest.mark.parametrize("name", golden.CASES)
def test_golden_digests(name):
    runs = specs(golden.CASES[name], range(2))
    assert runs[0].promise == "any processor"
    assert golden.digest(runs) == EXPECTED[name]


@pytest.mark.more
@pytest.mark.skipif(platform.machine() != "x86_64", reason="The instruction sets are x86's.")
@pytest.mark.parametrize("level", HELD_BACK)
def test_golden_digests_with_every_library_held_to_an_older_instruction_set(level):
    if level == "AVX2" and torch.backends.cpu.get_cpu_capability() == "DEFAULT":
        pytest.skip("This processor has no AVX2.")
    done = subprocess.run(
        [sys.executable, golden.__file__], env=os.environ | HELD_BACK[level], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == EXPECTED


@pytest.mark.more
def test_torch_is_left_only_what_it_rounds_exactly():
    with Arithmetic() as inexact:
        torch.ones(3).exp().sum()
    assert inexact.found == {"exp", "sum"}
    tiny = {"steps": 20, "rollout.steps": 6, "env.kwargs.max_episode_steps": 5, "critic.epochs": 1}
    every = [specs(case | tiny) for case in golden.CASES.values()]
    with Arithmetic() as inexact:
        for runs in every:
            train(runs)
    assert inexact.found == set()


@pytest.mark.parametrize(
    "case",
    [
        *({"env": env} for env in ("CartPole-v1", "Acrobot-v1", "MountainCarContinuous-v0", "FrozenLake-v1")),
        {"env": "Pendulum-v1", "rollout.envs": 70, "eval.episodes": 67, "normalize.actions": True},
        {"advantage": "returns", "stop.patience": 1},
        {"env": "Point-v0", "advantage": "returns", "policy.hidden": []},
    ],
    ids=label,
)
def test_a_fused_rollout_has_the_bits_of_one_taken_step_by_step(case, monkeypatch):
    runs = specs(golden.SMALL | case, range(3))
    fused = [bits(history) for history in train(runs)]
    monkeypatch.setattr(rollout, "fused_rollout", lambda *_, **__: None)
    assert [bits(history) for history in train(runs)] == fused


@pytest.mark.parametrize(
    "case",
    [
        {"env": "Hopper-v5"},
        {"env": "LunarLander-v3"},
        {"env": "FrozenLake-v1", "env.kwargs.desc": ["SF", "HG"]},
        pytest.param({"critic.model": "own_parts:RandomFeatures"}, marks=pytest.mark.more),
        pytest.param({"env": "own_parts:Spot-v0", "policy.model": "cnn"}, marks=pytest.mark.more),
    ],
    ids=label,
)
def test_other_code_gets_the_lesser_promise(case):
    assert specs(case)[0].promise == "same hardware"
