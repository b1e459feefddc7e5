"""Rough time and memory for one run, to size and balance populations. On a CPU they affect no result."""

from dataclasses import dataclass
from itertools import pairwise

from trpo_lab.config.limits import MAX_BATCH
from trpo_lab.config.run import EPISODES_AT_ONCE, Part, RunSpec
from trpo_lab.envs.trial import COMPILED_MODEL, EnvInfo
from trpo_lab.errors import UserError
from trpo_lab.execution.machine import memory_limit

WORKER_BYTES = 400e6
"""A worker with torch imported and nothing to do."""

_SECONDS_PER_MULTIPLY_ADD = 1.5e-11
_SECONDS_PER_STEP = {"tensor": 3e-7, "mujoco": 5e-5, "other": 2.5e-5}
_COPIES_IN_A_POPULATION = {"tensor": 1024, "mujoco": 64, "other": 64}
_AUTOGRAD_FACTOR, _LEAST_FOR_A_MODULE = 8, 2e5
_GPU_BYTES = 8e9
_BLOCK_BYTES_PER_LAYER = 2e7
"""Small batches are updated several at once, up to a fixed size of block."""
_BYTES_PER_COPY = {"tensor": 1e3, "mujoco": 1e6, "other": 1e6}


@dataclass(frozen=True)
class Cost:
    seconds: float
    batch: int
    run_bytes: float
    """Held for each run of a population."""
    working_bytes: float
    """Held once, for the activations of the block that is being updated."""
    best_population: int
    """Past this size a population is no faster, and only risks more work."""
    on_gpu: bool = False


def estimate(spec: RunSpec, env: EnvInfo) -> Cost:
    settings, shape, copies = spec.settings, env.shape, spec.settings.rollout.envs
    kind = "tensor" if env.tensor else "mujoco" if COMPILED_MODEL in env.behaviour else "other"
    outputs = shape.outputs
    policy = [shape.observation_size, *settings.policy.hidden, outputs]
    critic = [shape.observation_size, *settings.critic.hidden, 1] if settings.critic else []
    batch = copies * (settings.rollout.steps or shape.max_steps or 0)
    epochs, update = settings.critic.epochs if settings.critic else 0, spec.parts["update"]

    multiply_adds = _weights(policy) * _policy_passes(update) + _weights(critic) * (1 + 3 * epochs)
    is_tuned = all(each.model == "mlp" for each in (settings.policy, settings.critic) if each)
    multiply_adds = multiply_adds if is_tuned else _AUTOGRAD_FACTOR * max(multiply_adds, _LEAST_FOR_A_MODULE)
    per_step = _SECONDS_PER_STEP[kind] + _SECONDS_PER_MULTIPLY_ADD * multiply_adds
    padding = 1 if settings.rollout.steps else 3
    orders = 4 * max(epochs, update.count("epochs"))
    floats = batch * (14 * shape.observation_size + 10 * outputs + orders + 40) + 16 * (
        _weights(policy) + _weights(critic)
    )
    held_copies = copies + min(settings.eval.episodes, EPISODES_AT_ONCE)
    run_bytes = 4 * floats + held_copies * _BYTES_PER_COPY[kind]
    activation_bytes = 4 * 6 * batch * max(sum(policy), sum(critic))
    largest = min(128, _COPIES_IN_A_POPULATION[kind] // copies)
    if not spec.models_have_kernels:
        largest = min(largest, 8)  # modules are called run by run
    if settings.device == "cuda":  # a GPU updates the whole population as one block
        largest = min(1024, int(_GPU_BYTES / (run_bytes + activation_bytes)))
    return Cost(
        seconds=max(settings.steps, batch) * per_step * padding,
        batch=batch,
        run_bytes=run_bytes,
        working_bytes=max(activation_bytes, _BLOCK_BYTES_PER_LAYER * (max(len(policy), len(critic)) - 1)),
        best_population=max(1, largest),
        on_gpu=settings.device == "cuda",
    )


def check_fits(cost: Cost) -> None:
    if cost.batch > MAX_BATCH:
        raise UserError(
            f"An iteration of {cost.batch:,} steps is past the limit of {MAX_BATCH:,}. "
            "Lower rollout.envs or rollout.steps."
        )
    needed, limit = WORKER_BYTES + cost.run_bytes + cost.working_bytes, memory_limit()
    if needed > limit:
        raise UserError(
            f"One run needs about {needed / 1e9:,.1f} GB, and this machine allows {limit / 1e9:,.1f} GB. "
            f"Narrow policy.hidden or critic.hidden, or lower the {cost.batch:,} steps an iteration "
            "(rollout.envs × rollout.steps)."
        )


def _weights(widths: list[int]) -> int:
    return sum((inputs + 1) * outputs for inputs, outputs in pairwise(widths))


def _policy_passes(update: Part) -> float:
    """In forward passes; a backward pass is worth two."""
    share = update.keywords.get("fisher_fraction")
    fisher = 4 * update.count("cg_steps") * (share if isinstance(share, float) else 0)
    return 6 + fisher + 3.5 * (update.count("steps") + update.count("epochs"))
