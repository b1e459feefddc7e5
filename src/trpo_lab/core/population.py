"""The training loop's body, for all the runs of a population at once."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from trpo_lab.core import advantages, rollout
from trpo_lab.core.critic import Critic, explained_variance
from trpo_lab.core.method import Method
from trpo_lab.core.normalization import Scaler, absorb, inverse_deviation, moments
from trpo_lab.core.pieces import pieces
from trpo_lab.core.policy import policy_for
from trpo_lab.core.problem import ConstrainedProblem, Problem, maximise
from trpo_lab.core.rollout import Env, Experience
from trpo_lab.core.rows import State, concatenate, select
from trpo_lab.core.schedules import Progress
from trpo_lab.core.streams import Purpose, Streams
from trpo_lab.core.surrogate import Batch, Surrogate
from trpo_lab.spec.run import RunSpec

type Metrics = dict[str, Tensor]
"""Each is [run]. NaN means that the run has no point."""


class Population:
    """Runs that share a structure. All that they learn and carry between iterations is in `state`."""

    def __init__(self, specs: Sequence[RunSpec], env: Env, progress: list[Progress], state: State) -> None:
        self.specs, self.env, self.progress = specs, env, progress
        self.method = Method(specs)
        self.settings = self.method.settings
        self.policy = policy_for(env.shape, self.settings["policy.hidden"])
        self.critic = None
        if "critic.hidden" in self.settings:
            self.critic = Critic(env.shape.observation_size, self.settings["critic.hidden"])
        self.state: State = defaultdict(dict, state or self._initial_state())

    def iterate(self) -> tuple[Metrics, Tensor, Tensor]:
        """One iteration. Also returns each run's environment steps, and whether its numbers stayed finite."""
        state, streams = self.state, self._streams()
        scaler = Scaler.frozen(state["observations"], len(self.specs), self.env.shape.observation_size)
        state["scaler"] = scaler._asdict()

        # Approximate: play the present policy, and weigh each action by its advantage.
        experience = self._collect(scaler, streams)
        metrics = {"train/return": rollout.episode_returns(experience, state["rollout"])}
        batch, advantage = self._batch(experience, scaler, streams, metrics)

        # Maximise the surrogate inside the region.
        theta = state["theta"]
        metrics |= self._maximise(batch, streams)

        if "probe" in self.method.code:
            metrics |= self.method.code["probe"](self, theta, batch, advantage, experience, metrics)
        if self.settings["normalize.observations"]:
            absorb(state["observations"], experience.observation.flatten(1, 2), experience.valid.flatten(1))
        vital = [state["theta"], batch.advantage, batch.features, batch.action, *_weights(state["critic"])]
        finite = torch.stack([tensor.isfinite().flatten(1).all(1) for tensor in vital]).all(0)
        return metrics, experience.valid.sum((1, 2)), finite

    def _collect(self, scaler: Scaler, streams: Streams) -> Experience:
        theta, fixed_length = self.state["theta"], self.settings.get("rollout.steps")
        steps = fixed_length or self.env.shape.max_steps
        assert steps is not None
        generators = streams.generators(Purpose.ACTIONS)
        noise = self.policy.noise(theta, generators, steps, self.settings["rollout.envs"])
        if fixed_length:
            return rollout.collect_steps(
                self.env, self.policy.actor(theta), scaler, noise, self.state["rollout"]
            )
        return rollout.collect_episodes(self.env, self.policy.actor(theta), scaler, noise)

    def _batch(
        self, experience: Experience, scaler: Scaler, streams: Streams, metrics: Metrics
    ) -> tuple[Batch, Tensor]:
        """The batch, and its advantages in the units of the raw reward. Fits the critic on the way."""
        settings, gamma = self.settings, self.settings["gamma"]
        features = scaler(experience.observation.flatten(1, 2))
        valid = experience.valid.flatten(1)
        weight = valid / valid.sum(1, keepdim=True)
        scale = torch.ones(len(gamma), dtype=torch.float64)
        if settings["normalize.rewards"]:
            scale = advantages.reward_scale(experience, gamma, self.state["rewards"])
        reward = (experience.reward * scale[:, None, None]).float()
        if self.critic is None:
            advantage = advantages.discounted_returns(reward, experience.ended, gamma).flatten(1)
        else:
            weights = self.state["critic"]["weights"]
            value = self.critic.values(weights, features).view_as(reward)
            next_value = self.critic.next_values(weights, value, experience, scaler)
            trace = settings.get("gae_lambda", torch.ones_like(gamma))
            advantage = advantages.generalised_advantages(reward, value, next_value, experience, gamma, trace)
            advantage, value = advantage.flatten(1), value.flatten(1)
            target = value + advantage
            metrics["critic/explained_variance"] = explained_variance(value, target, weight)
            orders = streams.permutations(Purpose.CRITIC_BATCHES, settings["critic.epochs"], target.shape[1])
            self.state["critic"] = self.critic.fit(
                self.state["critic"],
                features,
                target,
                settings["critic.lr"],
                orders,
                settings["critic.minibatch"],
            )
        raw = advantage / scale[:, None]
        if settings["normalize.advantages"]:
            mean, variance = moments(advantage, weight)
            advantage = (advantage - mean[:, None]) * inverse_deviation(variance)[:, None]
        return Batch(features, experience.action.flatten(1, 2).mT.contiguous(), advantage, weight), raw

    def _maximise(self, batch: Batch, streams: Streams) -> Metrics:
        theta, code = self.state["theta"], self.method.code
        radius = self.method.radii(self.progress) if "region" in code else None
        results, minibatch = [], self.settings.get("variant.minibatch")
        if not isinstance(minibatch, int):  # a user's variant may mean something else by that name
            minibatch = None
        for rows, piece in pieces(batch, self.settings["rollout.envs"], self.policy.network.width, minibatch):
            settings, memory = select(self.settings, rows), select(self.state["update"], rows)
            bonus = settings["entropy"] if isinstance(settings["entropy"], Tensor) else None
            surrogate = Surrogate(self.policy, theta[rows], piece, bonus)
            problem = Problem(surrogate, streams[rows], memory)
            if radius is not None:
                region = code["region"](**self.method.keywords("region", settings))
                problem = ConstrainedProblem(
                    surrogate, streams[rows], memory, region, _round_down(radius[rows])
                )
            new_theta, metrics = maximise(problem, code["update"], self.method.keywords("update", settings))
            del surrogate.start  # it points back, and the cycle would hold this piece's activations
            results.append(
                {
                    "theta": new_theta,
                    "update": memory,
                    "metrics": metrics,
                    "row": torch.arange(len(theta))[rows],
                }
            )
        joined = concatenate(results)
        joined = select(joined, joined["row"].argsort())
        self.state.update(theta=joined["theta"], update=joined["update"])
        return joined["metrics"] | ({} if radius is None else {"update/delta": radius})

    def _streams(self) -> Streams:
        seeds = [spec.seed for spec in self.specs]
        return Streams(seeds, self.specs[0].settings["env"], self.progress[0].iteration)

    def _initial_state(self) -> State:
        streams = self._streams()
        generators = zip(streams.generators(Purpose.POLICY), self.specs, strict=True)
        state: State = {
            "theta": _stack([self.policy.initial(rng, spec.settings) for rng, spec in generators])
        }
        if self.critic is not None:
            weights = [self.critic.initial(rng) for rng in streams.generators(Purpose.CRITIC)]
            state["critic"] = {"weights": _stack(weights)}
        return state


def _weights(critic: State) -> list[Tensor]:
    return [critic["weights"]] if critic else []


def _stack(rows: list[np.ndarray]) -> Tensor:
    return torch.as_tensor(np.stack(rows))


def _round_down(radius: Tensor) -> Tensor:
    """To float32, so that a distance within the result is within the Δ that is logged."""
    nearest = radius.float()
    return torch.where(nearest > radius, nearest.nextafter(torch.zeros_like(nearest)), nearest)
