"""MuJoCo's process-wide settings. Neither of them changes a simulated number."""

import contextlib
import ctypes
import functools
import warnings
from pathlib import Path

import mujoco


def configure() -> None:
    """Stop MuJoCo from printing, from writing MUJOCO_LOG.TXT and from profiling itself."""
    mujoco.set_mju_user_warning(_warn)
    # The bindings give the engine a clock, which it reads around every stage of a step: up to half of the
    # step's time. `set_mjcb_time(None)` only puts that clock back, so the C API's variable is cleared.
    if (clock := _clock()) is not None:
        clock.value = None


def _warn(message: str) -> None:
    # Deprecations are about the model files that Gymnasium ships, which a user cannot change.
    if "deprecated" not in message:
        warnings.warn(f"MuJoCo: {message}", RuntimeWarning, stacklevel=1)


@functools.cache
def _clock() -> ctypes.c_void_p | None:
    """The engine's `mjcb_time`, if its library lies where the wheels put it."""
    for pattern in ("libmujoco.*", "mujoco.dll"):
        for library in Path(mujoco.__file__).parent.glob(pattern):
            with contextlib.suppress(OSError, ValueError):
                return ctypes.c_void_p.in_dll(ctypes.CDLL(str(library)), "mjcb_time")
    return None
