"""Keeps MuJoCo from printing to the terminal and from writing MUJOCO_LOG.TXT."""

import warnings

import mujoco


def route_warnings() -> None:
    """Turn MuJoCo's warnings, such as that of an unstable simulation, into Python's."""
    mujoco.set_mju_user_warning(_warn)


def _warn(message: str) -> None:
    # Deprecations are about the model files that Gymnasium ships, which a user cannot change.
    if "deprecated" not in message:
        warnings.warn(f"MuJoCo: {message}", RuntimeWarning, stacklevel=1)
