"""The exact model of a toy-text environment, for checks that solve it instead of sampling it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Discrete

from trpo_lab.envs.catalog import make_gymnasium
from trpo_lab.errors import UserError


class TabularModel(NamedTuple):
    """A finite decision process with no time limit. A terminal state leads to itself, with no reward."""

    transition: np.ndarray
    """float64 [state, action, next_state]"""
    reward: np.ndarray
    """float64 [state, action]: the expected reward."""
    start: np.ndarray
    """float64 [state]"""
    terminal: np.ndarray
    """bool [state]"""


def tabular_model(env_id: str, kwargs: Mapping[str, Any]) -> TabularModel:
    """Read the table `P`, which lists (probability, next state, reward, terminated) for each move."""
    with make_gymnasium(env_id, kwargs) as made:
        env: Any = made.unwrapped
    spaces = (made.observation_space, made.action_space)
    counted = all(isinstance(space, Discrete) and space.start == 0 for space in spaces)
    if not (counted and hasattr(env, "P") and hasattr(env, "initial_state_distrib")):
        raise UserError(f"{env_id} has no table of its transitions. Use one that has, such as FrozenLake-v1.")
    if getattr(env, "fickle_passenger", False):
        raise UserError(f"{env_id}'s table of transitions leaves out the fickle passenger.")

    states, actions = int(env.observation_space.n), int(env.action_space.n)
    transition, reward = np.zeros((states, actions, states)), np.zeros((states, actions))
    terminal, goes_on = np.zeros(states, dtype=bool), np.zeros((states, states), dtype=bool)
    for state, action in np.ndindex(states, actions):
        for probability, following, gain, ends in env.P[state][action]:
            if probability > 0:
                transition[state, action, following] += probability
                reward[state, action] += probability * gain
                terminal[following] |= ends
                goes_on[state, following] |= not ends
    start = np.array(env.initial_state_distrib, dtype=np.float64)
    if (terminal & _reachable(start > 0, goes_on)).any():
        raise UserError(f"In {env_id} the state reached does not decide whether an episode ends.")
    transition[terminal] = np.eye(states)[terminal, None]
    reward[terminal] = 0.0
    return TabularModel(transition, reward, start, terminal)


def _reachable(start: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """The states (bool [state]) that `edges` [state, next_state] lead to from `start`, itself included."""
    while ((wider := start | edges[start].any(axis=0)) != start).any():
        start = wider
    return start
