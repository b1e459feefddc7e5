"""The value function and its fit."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from trpo_lab.config import schema
from trpo_lab.core.kernels import blocks, shuffle
from trpo_lab.core.models.choice import model_for
from trpo_lab.core.models.memory import memory_columns, states_along
from trpo_lab.core.normalization import Scaler, moments
from trpo_lab.core.numerics.optimizers import adam, limit_norm
from trpo_lab.core.numerics.run_tensors import Tensors, concatenate, select
from trpo_lab.core.rollout import Experience
from trpo_lab.core.streams import Purpose, Streams, whole_sequences
from trpo_lab.envs.interface import EnvShape


class Valuation(NamedTuple):
    features: Tensor
    """[run, sample, feature], as the critic's model reads them."""
    value: Tensor
    """[run, copy, step]: of each step's own observation."""
    next_value: Tensor
    """The same, of the one that it reached."""


class Critic:
    def __init__(self, shape: EnvShape, settings: Sequence[schema.Critic], sequence: int) -> None:
        """`settings` has each run's."""
        self._settings, self._inputs = settings[0], shape.inputs
        self.model = model_for(settings[0], shape, 1, 1.0, sequence)
        floats = [
            each.model_dump(include={"lr", "max_grad_norm", "clip"}, exclude_none=True) for each in settings
        ]
        self._floats = {name: torch.tensor([each[name] for each in floats]) for name in floats[0]}

    def appraise(self, state: Tensors, features: Tensor, experience: Experience, scaler: Scaler) -> Valuation:
        weights, ended, after = state["weights"], experience.ended, None
        features = features[..., : self._inputs].contiguous()
        if self.model.state_size:
            first = state.setdefault("state", torch.zeros(*ended.shape[:2], self.model.state_size))
            output, after = states_along(
                self.model, weights, features.unflatten(1, ended.shape[1:]), ended, state
            )
            value, features = output[:, 0], torch.cat([features, memory_columns(first, after, ended)], 2)
        else:
            value = self._values(weights, features, None).view_as(ended)
        last = self._values(
            weights, scaler(experience.reached[:, :, -1]), None if after is None else after[:, :, -1]
        )
        next_value = torch.cat([value[..., 1:], last[..., None]], 2)
        # Runs with equally many time limits go together: padding would let a neighbour decide a shape.
        counts = experience.truncated.sum((1, 2))
        for count in set(counts.tolist()) - {0}:
            rows = counts == count
            cut = (experience.truncated & rows[:, None, None]).nonzero(as_tuple=True)
            reached = scaler.rows(rows)(experience.reached[cut].unflatten(0, (-1, count)))
            memory = None if after is None else after[cut].unflatten(0, (-1, count))
            next_value[cut] = self._values(weights[rows], reached, memory).flatten()
        return Valuation(features, value, next_value)

    def fit(
        self, state: Tensors, seen: Valuation, target: Tensor, streams: Streams, share: Tensor
    ) -> Tensors:
        """Adam on the mean squared error, with `share` [run] of its learning rate."""
        minibatch = whole_sequences(self._settings.minibatch, self.model.sequence)
        orders = streams.permutations(
            Purpose.CRITIC_BATCHES, self._settings.epochs, target.shape[1], self.model.sequence
        )
        given = {**self._floats, "features": seen.features, "target": target, "before": seen.value.flatten(1)}
        given["lr"] = given["lr"] * share
        return concatenate(
            self._fit(select(state, rows), select(given, rows), orders[:, rows], minibatch)
            for rows in blocks(len(target), min(minibatch, target.shape[1]) * self.model.width, target.device)
        )

    def _values(self, weights: Tensor, features: Tensor, state: Tensor | None) -> Tensor:
        """[run, sample, feature] -> [run, sample]"""
        features = features[..., : self._inputs].contiguous()
        values = [
            self.model.stepper(weights[rows])(features[rows], None if state is None else state[rows])[0][:, 0]
            for rows in blocks(len(weights), features.shape[1] * self.model.width, weights.device)
        ]
        return torch.cat(values)

    def _fit(self, state: Tensors, given: Tensors, orders: Tensor, minibatch: int) -> Tensors:
        weights, optimizer, clip = state["weights"].clone(), state.get("optimizer", {}), given.get("clip")
        for order in orders:
            inputs = shuffle(given["features"], order).split(minibatch, 1)
            targets = shuffle(given["target"], order)[:, None].split(minibatch, 2)
            befores = (
                targets if clip is None else shuffle(given["before"], order)[:, None].split(minibatch, 2)
            )
            for some_inputs, target, before in zip(inputs, targets, befores, strict=True):
                at = self.model.forward(weights, some_inputs)
                error = target - at.output if clip is None else clipped_error(at.output, target, before, clip)
                gradient = self.model.vjp(at, error.mul_(2 / target.shape[2]))
                weights += adam(optimizer, limit_norm(gradient, given.get("max_grad_norm")), given["lr"])
        return state | {"weights": weights, "optimizer": optimizer}


def clipped_error(value: Tensor, target: Tensor, before: Tensor, clip: Tensor) -> Tensor:
    """−½ ∂/∂value of max((value − target)², (held − target)²), `held` being within `clip` of `before`."""
    reach = clip[:, None, None]
    held = value.clamp(before - reach, before + reach)
    return (target - value).masked_fill_((target - held).abs() > (target - value).abs(), 0)


def explained_variance(value: Tensor, target: Tensor, weight: Tensor) -> Tensor:
    """1 − Var(target − value) / Var(target)"""
    return 1 - moments(target - value, weight)[1] / moments(target, weight)[1]
