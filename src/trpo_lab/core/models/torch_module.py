"""Any `nn.Module` behind the model interface, with derivatives by autograd.

It is called for one run at a time, on tensors of their own. Batching the runs would let their number, and
each one's alignment in memory, choose the kernels and so the bits. Those of `batched.py` are the exception.
"""

import copy
import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.func import functional_call

from trpo_lab.core.models.interface import Stepper
from trpo_lab.envs.global_random import GlobalRandom

_ACTIVATIONS_A_FEATURE, _LEAST_WIDTH = 16, 128


@contextmanager
def with_autograd() -> Iterator[None]:
    """Training runs in inference mode. A tensor from there must be cloned to be used here."""
    with torch.inference_mode(False), torch.enable_grad():
        yield


class Batched(NamedTuple):
    """Of a module whose weights and inputs have a leading run axis."""

    initial: Callable[[np.random.Generator], np.ndarray]
    width: int


class _Graph(NamedTuple):
    weights: list[Tensor]
    output: Tensor
    """[sample, output], after a run axis if the runs are taken together."""


class ModulePass(NamedTuple):
    weights: Tensor
    features: Tensor
    graphs: list[_Graph]
    output: Tensor


class TorchModule:
    def __init__(
        self,
        build: Callable[[], nn.Module],
        shape: tuple[int, ...],
        sequence: int,
        batched: Batched | None = None,
    ) -> None:
        self._build, self._shape, self._batched = build, shape, batched
        self.module = self._seeded(0).eval()
        tensors = [*self.module.named_buffers(), *self.module.named_parameters()]
        self.fixed = {name: tensor.data for name, tensor in tensors if not tensor.requires_grad}
        self.state_size: int = getattr(self.module, "state_size", 0)
        self.sequence = sequence if self.state_size else 1
        self._runner = (
            _Sequences(self.module, shape, self.sequence) if self.state_size else _Samples(self.module, shape)
        )
        self._shapes = {
            name: each.shape for name, each in self._runner.named_parameters() if each.requires_grad
        }
        self._sizes = [each.numel() for each in self._shapes.values()]
        self.size = sum(self._sizes)
        guess = max(_LEAST_WIDTH, _ACTIVATIONS_A_FEATURE * (int(np.prod(shape)) + self.state_size))
        self.width = batched.width if batched else guess
        self._replicas: list[nn.Module] = []

    def initial(self, rng: np.random.Generator) -> np.ndarray:
        if self._batched:
            return self._batched.initial(rng)
        module = self._seeded(int(rng.integers(2**63)))
        return nn.utils.parameters_to_vector(_trained(module)).numpy(force=True)

    def forward(self, weights: Tensor, features: Tensor) -> ModulePass:
        graphs = []
        with with_autograd():
            for row, inputs in zip(self._apart(weights), self._apart(features), strict=True):
                leaves = [piece.clone().requires_grad_() for piece in self._pieces(row)]
                named = dict(zip(self._shapes, leaves, strict=True))
                graphs.append(_Graph(leaves, functional_call(self._runner, named, (inputs.clone(),))))
        output = self._joined([graph.output.detach().mT for graph in graphs])
        return ModulePass(weights, features, graphs, output)

    def vjp(self, at: ModulePass, cotangent: Tensor) -> Tensor:
        with with_autograd():
            pairs = zip(at.graphs, self._apart(cotangent), strict=True)
            rows = [_pull(graph, each.mT.clone()) for graph, each in pairs]
        return self._joined(
            [torch.cat([each.flatten(1 if self._batched else 0) for each in row], -1) for row in rows]
        )

    def samples(self, at: ModulePass, kept: Tensor) -> ModulePass:
        return self.forward(at.weights, at.features.index_select(1, kept))

    def linearised(self, at: ModulePass, relative: bool) -> _Linearised:
        return _Linearised(self, at)

    def stepper(self, weights: Tensor) -> Stepper:
        """Valid until the next is made. A copy of the module for each run spares `functional_call`'s cost."""
        if self._batched:
            return functools.partial(self._step_together, self._pieces(weights))
        with torch.inference_mode(False), torch.no_grad():
            self._replicas += [copy.deepcopy(self.module) for _ in range(len(weights) - len(self._replicas))]
            for replica, row in zip(self._replicas, weights, strict=False):
                for parameter, piece in zip(_trained(replica), self._pieces(row), strict=True):
                    parameter.copy_(piece)

        @torch.inference_mode()
        def step(features: Tensor, state: Tensor | None) -> tuple[Tensor, Tensor | None]:
            pairs = zip(self._replicas, features.unflatten(2, self._shape).unbind(), strict=False)
            if state is None:
                return torch.stack([module(inputs.clone()) for module, inputs in pairs]).mT.contiguous(), None
            results = [
                module(inputs.clone(), state[run].clone()) for run, (module, inputs) in enumerate(pairs)
            ]
            outputs, states = map(torch.stack, zip(*results, strict=True))
            return outputs.mT.contiguous(), states

        return step

    def _step_together(
        self, pieces: list[Tensor], features: Tensor, state: Tensor | None
    ) -> tuple[Tensor, Tensor | None]:
        names = [name.removeprefix("module.") for name in self._shapes]
        call = functools.partial(functional_call, self.module, dict(zip(names, pieces, strict=True)))
        output, state = (call(features), None) if state is None else call((features, state))
        return output.mT.contiguous(), state

    def _apart(self, tensor: Tensor) -> Sequence[Tensor]:
        return [tensor] if self._batched else tensor.unbind()

    def _joined(self, tensors: list[Tensor]) -> Tensor:
        return tensors[0].contiguous() if self._batched else torch.stack(tensors)

    def _pieces(self, row: Tensor) -> list[Tensor]:
        pieces = zip(row.split_with_sizes(self._sizes, -1), self._shapes.values(), strict=True)
        return [piece.view(row.shape[:-1] + shape) for piece, shape in pieces]

    def _seeded(self, seed: int) -> nn.Module:
        """Built on the CPU, whose generator is the one that is seeded."""
        device = torch.get_default_device()
        with with_autograd(), GlobalRandom(seed), torch.device("cpu"):
            return self._build().to(device)


class _Linearised:
    """A vjp is linear in its cotangent, so its own vjp is the jvp. Both then reuse one recorded graph."""

    def __init__(self, model: TorchModule, at: ModulePass) -> None:
        self._model, self._at = model, at
        with with_autograd():
            self._cotangents = [torch.zeros_like(graph.output, requires_grad=True) for graph in at.graphs]
            self._pulled = [
                _pull(*pair, create_graph=True) for pair in zip(at.graphs, self._cotangents, strict=True)
            ]

    def jvp(self, tangent: Tensor) -> Tensor:
        rows: list[Tensor] = []
        with with_autograd():
            for pulled, cotangent, row in zip(
                self._pulled, self._cotangents, self._model._apart(tangent), strict=True
            ):
                pairs = zip(pulled, self._model._pieces(row), strict=True)
                outputs, directions = zip(
                    *((each, piece.clone()) for each, piece in pairs if each.requires_grad), strict=True
                )
                rows += torch.autograd.grad(outputs, cotangent, directions, retain_graph=True)
        return self._model._joined([row.mT for row in rows])

    def vjp(self, cotangent: Tensor) -> Tensor:
        return self._model.vjp(self._at, cotangent)


class _Samples(nn.Module):
    def __init__(self, module: nn.Module, shape: tuple[int, ...]) -> None:
        super().__init__()
        self.module, self._shape = module, shape

    def forward(self, features: Tensor) -> Tensor:
        output: Tensor = self.module(features.unflatten(-1, self._shape))
        return output


class _Sequences(nn.Module):
    def __init__(self, module: nn.Module, shape: tuple[int, ...], length: int) -> None:
        super().__init__()
        self.module, self._shape, self._length = module, shape, length

    def forward(self, features: Tensor) -> Tensor:
        steps, inputs = features.unflatten(-2, (-1, self._length)).movedim(-2, 0), int(np.prod(self._shape))
        observations, goes_on = (
            steps[..., :inputs].unflatten(-1, self._shape).contiguous(),
            1 - steps[..., inputs, None],
        )
        state, outputs = steps[0, ..., inputs + 1 :], []
        for observation, kept in zip(observations, goes_on, strict=True):
            output, state = self.module(observation, state * kept)
            outputs.append(output)
        return torch.stack(outputs, -2).flatten(-3, -2)


def _pull(graph: _Graph, cotangent: Tensor, create_graph: bool = False) -> list[Tensor]:
    gradients = torch.autograd.grad(
        graph.output,
        graph.weights,
        cotangent,
        retain_graph=True,
        create_graph=create_graph,
        allow_unused=True,
    )
    return [
        torch.zeros_like(weight) if each is None else each
        for each, weight in zip(gradients, graph.weights, strict=True)
    ]


def _trained(module: nn.Module) -> list[nn.Parameter]:
    return [parameter for parameter in module.parameters() if parameter.requires_grad]
