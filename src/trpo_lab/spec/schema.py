"""The type and range of every setting. The values are in conf/."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from trpo_lab.spec.limits import MAX_BATCH, MAX_EPISODES, MAX_LAYERS, MAX_WIDTH


def _not_a_bool(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("Input should be a number")
    return value


def _plain_zero(value: Any) -> Any:
    """-0.0 and 0.0 are one setting, and must have one identity."""
    return 0.0 if value == 0 else value


Number = Annotated[
    float, Field(allow_inf_nan=False), BeforeValidator(_plain_zero), BeforeValidator(_not_a_bool)
]
Whole = Annotated[int, BeforeValidator(_not_a_bool)]
# Training is in float32, which holds these and their squares.
Positive = Annotated[Number, Field(ge=1e-12, le=1e12)]
NonNegative = Annotated[Number, Field(ge=0, le=1e12)]
Unit = Annotated[Number, Field(ge=0, le=1)]
Share = Annotated[Number, Field(gt=0, le=1)]
Shrink = Annotated[Number, Field(gt=0, lt=1)]
Count = Annotated[Whole, Field(ge=1)]
Repeats = Annotated[Whole, Field(ge=1, le=100_000)]
Seed = Annotated[Whole, Field(ge=0, lt=2**63)]
Widths = Annotated[list[Annotated[Whole, Field(ge=1, le=MAX_WIDTH)]], Field(max_length=MAX_LAYERS)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)


class Env(Section):
    id: str
    kwargs: dict[str, Any]
    floor: Number | None
    reference: Number | None


class Rollout(Section):
    envs: Annotated[Count, Field(le=MAX_BATCH)]
    steps: Annotated[Count, Field(le=MAX_BATCH)]


class Normalize(Section):
    observations: bool
    rewards: bool
    advantages: bool
    actions: bool


class Policy(Section):
    hidden: Widths
    init: Literal["spread", "plain"]
    log_std: Annotated[Number, Field(ge=-20, le=20)]


class Critic(Section):
    hidden: Widths
    lr: Positive
    epochs: Repeats
    minibatch: Count


class Eval(Section):
    episodes: Annotated[Count, Field(le=MAX_EPISODES)]
    every: Count | None
    max_steps: Count


class Stop(Section):
    patience: Count | None


class Training(Section):
    """The settings that all methods share."""

    env: Env
    steps: Annotated[Count, Field(le=10**12)]
    delta: Positive
    lr: Positive
    optimizer: Literal["sgd", "adam"]
    advantage: Literal["gae", "baseline", "returns"]
    gamma: Unit
    gae_lambda: Unit
    entropy: NonNegative
    rollout: Rollout
    normalize: Normalize
    policy: Policy
    critic: Critic
    eval: Eval
    stop: Stop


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


OWN_SETTINGS: dict[str, dict[str, Any]] = {
    "trpo_lab.core.updates.natural:natural": {
        "cg_steps": Repeats,
        "damping": NonNegative,
        "fisher_fraction": Share,
        "backtracks": Annotated[Whole, Field(ge=0, le=1000)],
        "shrink": Shrink,
    },
    "trpo_lab.core.updates.projected:projected": {"steps": Repeats},
    "trpo_lab.core.updates.lagrangian:lagrangian": {"steps": Repeats, "multiplier_lr": Positive},
    "trpo_lab.core.updates.clip:clip": {"steps": Repeats, "max_norm": Positive},
    "trpo_lab.core.updates.penalty:penalty": {
        "steps": Repeats,
        "beta": Annotated[Number, Field(ge=0, le=1e4)],
        "adaptive": bool,
    },
    "trpo_lab.core.updates.ppo:ppo": {"epochs": Repeats, "minibatch": Count, "epsilon": Positive},
    "trpo_lab.core.schedules:linear": {"final_fraction": Unit},
    "trpo_lab.core.schedules:cosine": {"final_fraction": Unit},
    "trpo_lab.core.schedules:exponential": {"final_fraction": Share},
    "trpo_lab.core.schedules:adaptive": {"final_fraction": Share, "patience": Count, "factor": Shrink},
}
"""The settings of each built-in part, by its target. A user's part takes the types of its YAML's values."""
