"""The type and range of every shared setting. The values are in conf/.

A default here stands only for a setting that the run does not read, and which its record therefore lacks.
"""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from trpo_lab.config.limits import MAX_BATCH, MAX_EPISODES, MAX_LAYERS, MAX_WIDTH
from trpo_lab.config.references import revealed
from trpo_lab.envs.programs.registry import INFO, WRAPPERS

PROBED_MULTIPLES = (0.01, 0.1, 0.3, 1, 3, 10, 30, 100)
"""The multiples of Δ at which `probe=trust` measures."""


def _not_a_bool(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("Input should be a number")
    return value


def _plain_zero(value: Any) -> Any:
    """-0.0 and 0.0 are one setting, and must have one identity."""
    return 0.0 if value == 0 else value


def _names_a_model(name: str) -> str:
    if name not in ("mlp", "cnn", "gru") and not re.fullmatch(r"[\w.]+:[\w.]+", name):
        raise ValueError("Input should be mlp, cnn, gru or module:Class")
    return name


Number = Annotated[
    float, Field(allow_inf_nan=False), BeforeValidator(_plain_zero), BeforeValidator(_not_a_bool)
]
Whole = Annotated[int, BeforeValidator(_not_a_bool)]
# Training is in float32, which holds these and their squares.
Positive = Annotated[Number, Field(ge=1e-12, le=1e12)]
NonNegative = Annotated[Number, Field(ge=0, le=1e12)]
Unit = Annotated[Number, Field(ge=0, le=1)]
Count = Annotated[Whole, Field(ge=1)]
Repeats = Annotated[Whole, Field(ge=1, le=100_000)]
Seed = Annotated[Whole, Field(ge=0, lt=2**63)]
Widths = Annotated[tuple[Annotated[Whole, Field(ge=1, le=MAX_WIDTH)], ...], Field(max_length=MAX_LAYERS)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class Env(Section):
    id: str
    kwargs: dict[str, Any] = {}
    """In their stored form."""
    wrappers: tuple[str | dict[str, Any], ...] = ()
    info: tuple[str, ...] = ()
    floor: Number | None = None
    reference: Number | None = None

    @property
    def stored_arguments(self) -> dict[str, Any]:
        others = {WRAPPERS: list(self.wrappers), INFO: list(self.info)}
        return dict(sorted(self.kwargs.items())) | {name: value for name, value in others.items() if value}

    @property
    def arguments(self) -> dict[str, Any]:
        """The kwargs as the environment is given them, secrets included."""
        return {name: revealed(value, f"env.kwargs.{name}") for name, value in self.stored_arguments.items()}


class Rollout(Section):
    envs: Annotated[Count, Field(le=MAX_BATCH)]
    steps: Annotated[Count, Field(le=MAX_BATCH)] | None = None
    """None: whole episodes."""
    sequence: Count = 1


class Normalize(Section):
    observations: bool
    rewards: bool
    advantages: bool
    actions: bool = False
    observation_limit: Positive = 10.0
    reward_limit: Positive | None = None


class Network(Section):
    model: Annotated[str, AfterValidator(_names_a_model)] = "mlp"
    hidden: Widths = ()
    activation: Literal["tanh", "relu", "elu"] = "tanh"
    init: Literal["spread", "plain", "xavier"] = "plain"

    @property
    def own_target(self) -> str | None:
        return self.model if ":" in self.model else None


class Policy(Network):
    log_std: Annotated[Number, Field(ge=-20, le=20)] = 0.0
    masks: bool = False


class Critic(Network):
    init: Literal["spread", "plain", "xavier"] = "spread"
    lr: Positive
    lr_final_fraction: Unit = 1.0
    max_grad_norm: Positive | None = None
    clip: Positive | None = None
    epochs: Repeats
    minibatch: Count


class Eval(Section):
    episodes: Annotated[Count, Field(le=MAX_EPISODES)]
    every: Count | None
    max_steps: Count = 1


class Stop(Section):
    patience: Count | None


class Settings(Section):
    """The settings that all methods share."""

    env: Env
    steps: Annotated[Count, Field(le=10**12)]
    delta: Positive = 1.0
    lr: Positive = 1.0
    lr_final_fraction: Unit = 1.0
    max_grad_norm: Positive | None = None
    optimizer: Literal["sgd", "adam"] = "sgd"
    advantage: Literal["gae", "baseline", "returns"]
    gamma: Unit
    gae_lambda: Unit = 1.0
    entropy: NonNegative
    rollout: Rollout
    normalize: Normalize
    policy: Policy
    critic: Critic | None = None
    eval: Eval
    stop: Stop
    device: Literal["cpu", "cuda"] = "cpu"


class Execution(Section):
    """How a sweep is run. None of it changes a result."""

    experiment: Annotated[str, Field(min_length=1, max_length=250, coerce_numbers_to_str=True)] | None
    workers: Annotated[Count, Field(le=4096)] | None
    executor: Literal["local", "ray", "slurm"]
    slurm: dict[str, Any]
    device: Literal["cpu", "cuda"]
    report: bool
    dry_run: bool
    store_diff: bool
    checkpoint_seconds: NonNegative
    keep_state: bool = True
