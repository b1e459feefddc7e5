"""The branches that `device=cuda` takes, on a pretend device whose tensors the CPU computes.

It refuses what CUDA refuses: mixing with host tensors, and NumPy. It says nothing of a real GPU's kernels.
"""

import numpy as np
import pytest
import torch
from lab import METHODS, follow, label, specs, train
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map_only

from trpo_lab.core import trust_probe
from trpo_lab.core.training import Snapshot, Training

DEVICE = torch.device("meta")
SMALL = {"steps": 80, "rollout.envs": 3, "rollout.steps": 13, "policy.hidden": [9, 5], "critic.hidden": [7]}
SMALL |= {"eval.episodes": 2, "env.kwargs.max_episode_steps": 12}
TASKS = ["Pendulum-v1", "Acrobot-v1", "MountainCar-v0", "MountainCarContinuous-v0", "Point-v0"]
CASES = [*METHODS, *({"env": env} for env in TASKS), {"env": "FrozenLake-v1", "probe": "trust"}]


class OffHost(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl
    is_cpu, device = False, DEVICE

    def numpy(self, force=False):
        assert force, "a device's tensor was given to NumPy"
        return self.cpu().numpy()

    def cpu(self):
        with torch._C.DisableTorchFunction():
            return self.as_subclass(torch.Tensor).clone()


class PretendDevice(TorchFunctionMode):
    def __torch_function__(self, func, types, args=(), kwargs=None):
        given = [each for each in tree_leaves((args, kwargs)) if isinstance(each, torch.Tensor)]
        moved = any(isinstance(each, torch.device) and each == DEVICE for each in tree_leaves((args, kwargs)))
        home = any(
            isinstance(each, torch.device) and each.type == "cpu" for each in tree_leaves((args, kwargs))
        )
        there = any(isinstance(each, OffHost) for each in given)
        if there and not moved:
            assert all(isinstance(each, OffHost) or each.ndim == 0 for each in given), f"{func} mixes devices"
        args, kwargs = tree_map_only(torch.device, lambda _: torch.device("cpu"), (args, kwargs or {}))
        result = func(*tree_map_only(np.ndarray, np.copy, args), **kwargs)
        if home:
            return result.as_subclass(torch.Tensor) if isinstance(result, OffHost) else result
        return tree_map_only(torch.Tensor, off_host, result) if there or moved or not given else result


def off_host(tensor):
    return tensor if isinstance(tensor, OffHost) else tensor.as_subclass(OffHost)


@pytest.mark.parametrize("case", CASES, ids=label)
@pytest.mark.more
def test_training_and_resuming_off_the_host_agree_with_the_cpu(case, monkeypatch):
    runs = specs(SMALL | case, seeds=(0, 1))
    expected = train(runs)
    monkeypatch.setattr(torch, "get_default_device", lambda: DEVICE)
    # A worker has one device for life; this process has two.
    monkeypatch.setattr(trust_probe, "_table", trust_probe._table.__wrapped__)
    with PretendDevice():
        training = Training(runs)
        first = next(iter(training))
        saved = list(training.snapshots().values())
        assert all(tensor.is_cpu for each in saved for tensor in each.tensors.values())
        loaded = [
            Snapshot({k: v.to(DEVICE) for k, v in each.tensors.items()}, each.counters) for each in saved
        ]
        rest = follow(Training(runs, loaded), 2)
    for start, later, on_cpu in zip(first, rest, expected, strict=True):
        for ours, theirs in zip([start, *later], on_cpu, strict=True):
            assert (ours.step, ours.status) == (theirs.step, theirs.status)
            for name in theirs.metrics.keys() & {"train/return", "eval/return", "update/l2"}:
                assert ours.metrics[name] == pytest.approx(theirs.metrics[name], rel=0.02, abs=1e-4)
        assert all(tensor.is_cpu for tensor in later[-1].policy.values())
