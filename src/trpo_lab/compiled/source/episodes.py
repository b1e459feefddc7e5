"""Copies of a built-in task, with time limits and resets: a step at a time, or a whole rollout at once."""

from typing import Any

import numpy as np

from trpo_lab.compiled.layout import (
    ACTION_LIMIT,
    ACTION_SCALE,
    IS_DISCRETE,
    OBSERVED,
    OUTPUTS,
    OWN_CONSTANTS,
    PACKED_SIZE,
    PIECE,
    SIZE,
    TIME_LIMIT,
    VARIABLES,
)
from trpo_lab.compiled.source import tasks
from trpo_lab.compiled.source.lanes import clamp
from trpo_lab.compiled.source.language import (
    NO,
    ONE,
    Doubles,
    Flags,
    Floats,
    Integers,
    Words,
    inlined,
    kernel,
    routine,
)
from trpo_lab.compiled.source.layers import clear, forward_piece, repack
from trpo_lab.compiled.source.matrices import nothing_ahead

type Copies = tuple[Integers, Doubles, Doubles, Integers, Words]
"""The task's two tables, and each copy's variables, steps so far and random stream."""

_LARGEST = float(np.finfo(np.float32).max)


@routine
def _restart(copies: Copies, copy: int, observation: Floats) -> None:
    task, constants, variables, elapsed, streams = copies
    state, elapsed[copy] = variables + copy * task[VARIABLES], 0
    tasks.start(task, constants + OWN_CONSTANTS, state, streams + copy)
    tasks.observe(task, state, observation)


@routine
def _advance(
    copies: Copies, copy: int, action: float, observation: Floats, reached: Floats
) -> tuple[float, bool, bool]:
    task, constants, variables, elapsed, streams = copies
    state, limit = variables + copy * task[VARIABLES], constants[ACTION_LIMIT]
    action = clamp(action * constants[ACTION_SCALE], -limit, limit)
    reward, terminated = tasks.step(task, constants + OWN_CONSTANTS, state, streams + copy, action)
    elapsed[copy] += 1
    truncated = 0 < task[TIME_LIMIT] <= elapsed[copy]
    tasks.observe(task, state, reached)
    for feature in range(task[OBSERVED]):
        observation[feature] = reached[feature]
    if terminated or truncated:
        _restart(copies, copy, observation)
    return reward, terminated, truncated


@kernel
def reset_copies(
    task: Integers,
    constants: Doubles,
    variables: Doubles,
    elapsed: Integers,
    streams: Words,
    observation: Floats,
    count: int,
) -> None:
    for copy in range(count):
        _restart((task, constants, variables, elapsed, streams), copy, observation + copy * task[OBSERVED])


@kernel
def step_copies(
    task: Integers,
    constants: Doubles,
    variables: Doubles,
    elapsed: Integers,
    streams: Words,
    action: Floats,
    active: Flags,
    observation: Floats,
    reached: Floats,
    reward: Doubles,
    terminated: Flags,
    truncated: Flags,
    count: int,
) -> None:
    """The outcome of an idle copy is left as it is."""
    copies = task, constants, variables, elapsed, streams
    for copy in range(count):
        if active[copy]:
            at = copy * task[OBSERVED]
            outcome = _advance(copies, copy, action[copy], observation + at, reached + at)
            reward[copy], terminated[copy], truncated[copy] = outcome


@inlined
def _scale(observation: Floats, scaler: Floats, features: Floats, width: int) -> None:
    for each in range(width):
        scaled, limit = (observation[each] - scaler[each]) * scaler[width + each], scaler[2 * width + each]
        features[each] = clamp(scaled, -limit, limit)


@inlined
def _action(task: Integers, output: Floats, outputs: int) -> Any:
    """From one copy's column of the output [output, PIECE]."""
    best = 0
    for each in range(1, outputs):
        best = each if output[each * PIECE] > output[best * PIECE] else best
    return np.float32(best) if task[IS_DISCRETE] else output[0]


@inlined
def _sendable(action: Any) -> Any:
    return clamp(action, -_LARGEST, _LARGEST) if action == action else np.float32(0)


@kernel
def roll_out(
    task: Integers,
    constants: Doubles,
    variables: Doubles,
    elapsed: Integers,
    streams: Words,
    rows: Integers,
    net: Integers,
    weights: Floats,
    scaler: Floats,
    noise: Floats,
    current: Floats,
    observation: Floats,
    action: Floats,
    reached: Floats,
    reward: Doubles,
    terminated: Flags,
    truncated: Flags,
    valid: Flags,
    scratch: Floats,
    playing: Integers,
    runs: int,
    count: int,
    steps: int,
    one_episode: int,
    records: int,
) -> None:
    """Each run acts in its `count` copies, which are row `rows[run]` of the task's.

    `scaler` is [run, 3, feature], and `noise` [run, step, output, copy]. `current` [run, copy, feature] is
    what to act on next. The record is [run, copy, step], and starts as zeros. Unless it `records` there is
    no noise, and the record has one step, whose reward is the total.
    """
    copies, width, outputs = (task, constants, variables, elapsed, streams), task[OBSERVED], net[OUTPUTS]
    features, output = scratch, scratch + PIECE * width
    packed = output + PIECE * outputs
    hidden = packed + net[PACKED_SIZE]
    clear(packed, net[PACKED_SIZE])
    for run in range(runs):
        repack(net, weights + run * net[SIZE], packed, NO)
        own, their_first = current + run * count * width, rows[run] * count
        for first in range(0, count, PIECE):
            left, step = min(PIECE, count - first), 0
            for place in range(left):
                playing[place] = first + place
            while left and step < steps:
                for place in range(left):
                    seen = own + playing[place] * width
                    _scale(seen, scaler + 3 * run * width, features + place * width, width)
                forward_piece(
                    net, packed, features, hidden, (output, PIECE * ONE), left, nothing_ahead(hidden)
                )
                acting, left, drawn = left, 0, noise + (run * steps + step) * outputs * count
                for place in range(acting):
                    copy = playing[place]
                    at = (run * count + copy) * steps + step if records else run * count + copy
                    seen = own + copy * width
                    for each in range(width):
                        observation[at * width + each] = seen[each]
                    for each in range(outputs if records else 0):
                        output[each * PIECE + place] += drawn[each * count + copy]
                    action[at] = _action(task, output + place, outputs)
                    gain, ends, is_cut = _advance(
                        copies, their_first + copy, _sendable(action[at]), seen, reached + at * width
                    )
                    reward[at] += gain
                    terminated[at], truncated[at], valid[at] = ends, is_cut, True
                    if not (one_episode and (ends or is_cut)):
                        playing[left], left = copy, left + 1
                step += 1
