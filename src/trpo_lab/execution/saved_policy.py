"""A run's final policy, loaded from its record and ready to act in Gymnasium's own environment."""

from itertools import batched, pairwise
from pathlib import Path
from typing import Any

import safetensors.torch
import torch

from trpo_lab.config.schema import Settings
from trpo_lab.core.models.policy import policy_for
from trpo_lab.core.normalization import Scaler
from trpo_lab.envs.catalog import make_gymnasium
from trpo_lab.envs.spaces import Codec
from trpo_lab.errors import UserError
from trpo_lab.tracking.run_folder import POLICY
from trpo_lab.tracking.stored_run import description_of, find_run, spec_of, use_code_folders


class SavedPolicy:
    """Call it with an observation to get the most likely action. It scales observations as in training.

    One trained with masks also takes the `action_mask`. A recurrent one keeps its state until `reset`.
    """

    def __init__(self, settings: Settings, tensors: dict[str, torch.Tensor]) -> None:
        self.settings, self.tensors = settings, tensors
        self.env_id, self.env_kwargs = settings.env.id, settings.env.arguments
        with make_gymnasium(self.env_id, self.env_kwargs) as env:
            self._codec = Codec(
                env.observation_space, env.action_space, settings.normalize.actions, settings.policy.masks
            )
        policy = policy_for(self._codec.shape(None), settings.policy)
        saved = {
            name.removeprefix("fixed/"): each for name, each in tensors.items() if name.startswith("fixed/")
        }
        shapes = [{name: each.shape for name, each in held.items()} for held in (saved, policy.model.fixed)]
        if len(tensors["theta"]) != policy.size or shapes[0] != shapes[1]:
            raise UserError(
                f"The model, or the spaces of {self.env_id}, are not those that this policy was trained with."
            )
        for name, tensor in saved.items():
            policy.model.fixed[name].copy_(tensor)
        self._actor = policy.actor(tensors["theta"][None])
        self._scaler = Scaler(*(tensors[name][None, None] for name in Scaler._fields))

    @torch.inference_mode()
    def __call__(self, observation: Any, action_mask: Any = None) -> Any:
        codec = self._codec
        flat = codec.with_mask(observation, action_mask) if codec.masked else codec.observation(observation)
        return codec.action(self._actor(self._scaler(torch.tensor(flat)[None, None]), None)[0, :, 0].numpy())

    def reset(self) -> None:
        """Call it at the start of each episode."""
        self._actor.state = None


def load_policy(run_id: str, config_dir: Path | str | None = None) -> SavedPolicy:
    """`run_id` is an MLflow id, an identity or a run folder. `config_dir` holds your own environment."""
    run = find_run(str(run_id))
    description, content = description_of(run), run.file(POLICY)
    if content is None:
        raise UserError(
            f"The run {run_id} has no final policy: "
            "it diverged, failed, has not ended or is an outside program's."
        )
    use_code_folders(description, config_dir)
    settings, tensors = spec_of(description).settings, safetensors.torch.load(content)
    if settings.policy.model == "gru" and "promise" not in description:
        tensors["theta"] = from_torchs_gru(tensors["theta"], settings)
    return SavedPolicy(settings, tensors)


def from_torchs_gru(theta: torch.Tensor, settings: Settings) -> torch.Tensor:
    """A `gru` whose run names no promise is stored as `nn.GRUCell` and `nn.Linear` order their weights."""
    with make_gymnasium(settings.env.id, settings.env.arguments) as env:
        shape = Codec(env.observation_space, env.action_space, masked=settings.policy.masks).shape(None)
    state, *hidden = settings.policy.hidden
    dense = list(pairwise([shape.inputs + 2 * state, *hidden, shape.outputs]))
    sizes = [3 * state * shape.inputs, 3 * state * state, 3 * state, 3 * state]
    sizes += [size for inputs, outputs in dense for size in (inputs * outputs, outputs)]
    if len(theta) < sum(sizes):
        return theta  # and is refused for its length
    of_input, of_state, input_bias, state_bias, *rest, log_std = theta.split(
        [*sizes, len(theta) - sum(sizes)]
    )
    layers = [(of_input, input_bias), (of_state, state_bias), *batched(rest, 2, strict=True)]
    pieces = [each for weight, bias in layers for each in (weight.view(len(bias), -1).T.flatten(), bias)]
    return torch.cat([*pieces, log_std])
