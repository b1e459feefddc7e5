"""The built-in tasks' dynamics, for one copy. `envs/programs/classic.py` says what their states hold.

A step advances the state in place, given an action inside the space. It returns the reward, and whether the
episode has terminated.
"""

import math

from trpo_lab.compiled import layout
from trpo_lab.compiled.layout import KIND, OBSERVED, VARIABLES
from trpo_lab.compiled.source.draws import normal, uniform
from trpo_lab.compiled.source.elementary import cos, nearest, sin, sin_and_cos
from trpo_lab.compiled.source.lanes import clamp
from trpo_lab.compiled.source.language import Doubles, Floats, Integers, Words, inlined, routine

_GRAVITY = 9.8


@inlined
def _wrapped(angle: float) -> float:
    """The same angle, within π of 0."""
    return angle - math.tau * nearest(angle * (1 / math.tau))


_POLE_MOMENT, _PUSH, _HALF_LENGTH, _CART_DT = 0.1 * 0.5 / 1.1, 10 / 1.1, 0.5, 0.02
_MAX_POSITION, _MAX_ANGLE = 2.4, math.radians(12)


@routine
def _cartpole(state: Doubles, action: float, is_sparse: float) -> tuple[float, bool]:
    """By Euler's method. The push and the moment are for each unit of the whole mass."""
    spin, (sine, cosine) = state[3], sin_and_cos(state[2])
    drive, lever = action * (2 * _PUSH) - _PUSH + _POLE_MOMENT * spin * spin * sine, _POLE_MOMENT * cosine
    spin_rate = (_GRAVITY * sine - cosine * drive) / (_HALF_LENGTH * 4 / 3 - lever * cosine)
    state[0] += _CART_DT * state[1]
    state[1] += _CART_DT * (drive - lever * spin_rate)
    state[2] += _CART_DT * spin
    state[3] += _CART_DT * spin_rate
    fallen = abs(state[0]) > _MAX_POSITION or abs(state[2]) > _MAX_ANGLE
    return 0.0 - fallen if is_sparse else 1.0, fallen


_PENDULUM_DT, _MAX_SPIN = 0.05, 8.0


@routine
def _pendulum(state: Doubles, torque: float, gravity: float) -> tuple[float, bool]:
    error, spin = _wrapped(state[0]), state[1]
    gained = 1.5 * gravity * _PENDULUM_DT * sin(state[0]) + 3 * _PENDULUM_DT * torque
    state[1] = clamp(spin + gained, -_MAX_SPIN, _MAX_SPIN)
    state[0] += _PENDULUM_DT * state[1]
    return -0.001 * torque * torque - 0.1 * spin * spin - error * error, False


_ACROBOT_DT = 0.2
type _Four = tuple[float, float, float, float]


@routine
def _acrobot_rate(state: Doubles, slope: _Four, time: float, torque: float) -> _Four:
    """The derivative at state + time · slope. The mass matrix is [[inertia, coupling], [coupling, 1.25]].

    Both links have unit mass, length and moment of inertia, and their centres of mass lie halfway along.
    """
    shoulder, elbow = state[0] + time * slope[0], state[1] + time * slope[1]
    shoulder_spin, elbow_spin = state[2] + time * slope[2], state[3] + time * slope[3]
    (sine, cosine), (shoulder_sine, shoulder_cosine) = sin_and_cos(elbow), sin_and_cos(shoulder)
    inertia, coupling = cosine + 3.5, 0.5 * cosine + 1.25
    forearm_weight = -0.5 * _GRAVITY * (shoulder_sine * cosine + shoulder_cosine * sine)
    coriolis = 0.5 * sine * elbow_spin * (elbow_spin + 2 * shoulder_spin)
    on_shoulder = coriolis + forearm_weight - 1.5 * _GRAVITY * shoulder_sine
    on_elbow = torque + forearm_weight - 0.5 * sine * shoulder_spin * shoulder_spin
    share = coupling / inertia
    elbow_rate = (on_elbow - share * on_shoulder) / (1.25 - share * coupling)
    return shoulder_spin, elbow_spin, on_shoulder / inertia - share * elbow_rate, elbow_rate


@routine
def _acrobot(state: Doubles, action: float) -> tuple[float, bool]:
    """One step of the classical Runge-Kutta method."""
    first = _acrobot_rate(state, (0.0, 0.0, 0.0, 0.0), 0.0, action - 1)
    second = _acrobot_rate(state, first, _ACROBOT_DT / 2, action - 1)
    third = _acrobot_rate(state, second, _ACROBOT_DT / 2, action - 1)
    fourth = _acrobot_rate(state, third, _ACROBOT_DT, action - 1)
    for each in range(4):
        state[each] += _ACROBOT_DT / 6 * (first[each] + 2 * (second[each] + third[each]) + fourth[each])
    state[0], state[1] = _wrapped(state[0]), _wrapped(state[1])
    state[2] = clamp(state[2], -4 * math.pi, 4 * math.pi)
    state[3] = clamp(state[3], -9 * math.pi, 9 * math.pi)
    raised = cos(state[0]) + cos(state[0] + state[1]) < -1
    return raised - 1.0, raised


_WALL, _FAR_END, _MAX_SPEED, _HILL = -1.2, 0.6, 0.07, 0.0025


@routine
def _drive(state: Doubles, push: float, goal: float, goal_velocity: float) -> bool:
    """Moves the mountain car, and says whether it has arrived."""
    velocity = clamp(state[1] + (push - _HILL * cos(3 * state[0])), -_MAX_SPEED, _MAX_SPEED)
    state[0] = clamp(state[0] + velocity, _WALL, _FAR_END)
    state[1] = 0.0 if state[0] == _WALL and velocity < 0 else velocity
    arrived: bool = state[0] >= goal and state[1] >= goal_velocity
    return arrived


@routine
def _frozen_lake(
    state: Doubles, action: float, own: Doubles, cells: int, stream: Words
) -> tuple[float, bool]:
    """A slip turns the move a quarter to either side, each as likely as the other."""
    slip, table, draw = own[0], own + 1, uniform(stream)
    heading = (int(action) + 3 + (draw >= slip) + (draw >= 1 - slip)) & 3
    state[0] = table[5 * int(state[0]) + heading]
    return 1.0 if state[0] == cells - 1 else 0.0, table[5 * int(state[0]) + 4] != 0


@routine
def step(task: Integers, own: Doubles, state: Doubles, stream: Words, action: float) -> tuple[float, bool]:
    kind = task[KIND]
    if kind == layout.CARTPOLE:
        return _cartpole(state, action, own[0])
    if kind == layout.PENDULUM:
        return _pendulum(state, action, own[0])
    if kind == layout.ACROBOT:
        return _acrobot(state, action)
    if kind == layout.MOUNTAIN_CAR:
        return -1.0, _drive(state, 0.001 * (action - 1), 0.5, own[0])
    if kind == layout.CONTINUOUS_MOUNTAIN_CAR:
        arrived = _drive(state, 0.0015 * action, 0.45, own[0])
        return 100 * arrived - 0.1 * action * action, arrived
    if kind == layout.FROZEN_LAKE:
        return _frozen_lake(state, action, own, task[OBSERVED], stream)
    state[0], state[1] = state[0] + action, state[1] + action
    return -(state[0] * state[0] + state[1] * state[1]), False


@routine
def start(task: Integers, own: Doubles, state: Doubles, stream: Words) -> None:
    kind = task[KIND]
    for each in range(task[VARIABLES]):
        centred = 2 * uniform(stream) - 1
        if kind == layout.CARTPOLE:
            state[each] = 0.05 * centred
        elif kind == layout.PENDULUM:
            state[each] = centred if each else math.pi * centred
        elif kind == layout.ACROBOT:
            state[each] = 0.1 * centred
        elif kind == layout.FROZEN_LAKE:
            state[each] = 0.0
        elif kind == layout.POINT:
            state[each] = 0.0 + own[0] * normal(stream)
        else:
            state[each] = 0.0 if each else 0.1 * centred - 0.5


@routine
def observe(task: Integers, state: Doubles, features: Floats) -> None:
    """Angles come first, and each is seen as its cosine and sine."""
    if task[KIND] == layout.FROZEN_LAKE:
        for cell in range(task[OBSERVED]):
            features[cell] = 1.0 if cell == state[0] else 0.0
        return
    angles = task[OBSERVED] - task[VARIABLES]
    for each in range(angles):
        features[2 * each + 1], features[2 * each] = sin_and_cos(state[each])
    for each in range(angles, task[VARIABLES]):
        features[angles + each] = state[each]
