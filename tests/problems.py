"""Random surrogate problems, and the same mathematics written again with autograd and torch.distributions."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import distributions

from trpo_lab.config.schema import Policy
from trpo_lab.core.models.policy import policy_for
from trpo_lab.core.problem import ConstrainedProblem, maximise
from trpo_lab.core.streams import Streams
from trpo_lab.core.surrogate import Batch, Surrogate
from trpo_lab.envs.interface import EnvShape


@dataclass
class Case:
    shape: EnvShape
    hidden: list
    theta: torch.Tensor
    batch: Batch
    bonus: torch.Tensor | None

    def surrogate(self):
        policy = policy_for(self.shape, Policy(hidden=self.hidden))
        if self.theta.dtype == torch.float64:  # the layers' kernels are for floats, and are tested apart
            policy.model = policy.model.as_module()
        return Surrogate(policy, self.theta, self.batch, self.bonus)

    def solve(self, update, region, radius, memory=None, **settings):
        def per_run(value):
            return torch.full((len(self.theta),), value, dtype=self.theta.dtype)

        streams = Streams(range(len(self.theta)), "Toy-v0")
        memory = {} if memory is None else memory
        problem = ConstrainedProblem(self.surrogate(), streams, memory, region, per_run(radius))
        settings = {name: per_run(x) if isinstance(x, float) else x for name, x in settings.items()}
        return maximise(problem, update, settings)

    def heads(self, theta, run=0):
        """The policy as torch's own distributions, one for each entry of an action."""
        outputs = sum(self.shape.choices) if self.shape.choices else self.shape.action_size
        x, at = self.batch.features[run].to(theta.dtype), 0
        for depth, width in enumerate([*self.hidden, outputs]):
            size = x.shape[1] * width
            x = x @ theta[at : at + size].view(-1, width) + theta[at + size : at + size + width]
            x, at = x.tanh() if depth < len(self.hidden) else x, at + size + width
        if self.shape.choices:
            return [distributions.Categorical(logits=each) for each in x.split(self.shape.choices, 1)]
        return [distributions.Normal(mean, std) for mean, std in zip(x.T, theta[at:].exp(), strict=True)]

    def ratio(self, theta, run=0):
        old = self.heads(self.theta[run].to(theta.dtype), run)
        rows = zip(self.heads(theta, run), old, self.batch.action[run], strict=True)
        return sum(new.log_prob(action) - was.log_prob(action) for new, was, action in rows).exp()

    def objective(self, theta, run=0):
        bonus = (
            0 if self.bonus is None else self.bonus[run] * sum(h.entropy() for h in self.heads(theta, run))
        )
        return ((self.ratio(theta, run) * self.batch.advantage[run] + bonus) * self.batch.weight[run]).sum()

    def kl(self, theta, run=0):
        pairs = zip(self.heads(self.theta[run].to(theta.dtype), run), self.heads(theta, run), strict=True)
        return (sum(distributions.kl_divergence(*pair) for pair in pairs) * self.batch.weight[run]).sum()


def random_case(seed, actions, hidden=(), samples=40, features=3, runs=2, dtype=torch.float64, bonus=None):
    """`actions` is a tuple of choices, or the number of continuous actions."""
    rng = np.random.default_rng(seed)
    discrete = isinstance(actions, tuple)
    shape = EnvShape(features, len(actions) if discrete else actions, actions if discrete else None, None)

    def normal(*size):
        return torch.tensor(rng.standard_normal(size), dtype=dtype)

    weight = torch.tensor(rng.random((runs, samples)) < 0.8, dtype=dtype)
    weight[:, 0] = 1
    batch = Batch(normal(runs, samples, features), None, normal(runs, samples), weight / weight.sum(1, True))
    theta = 0.4 * normal(runs, policy_for(shape, Policy(hidden=hidden)).size)
    case = Case(shape, list(hidden), theta, batch, bonus and torch.full((runs,), bonus, dtype=dtype))
    torch.manual_seed(seed)
    drawn = [torch.stack([head.sample() for head in case.heads(theta[run], run)]) for run in range(runs)]
    case.batch = batch._replace(action=torch.stack(drawn))
    return case
