"""evaluations.npz of SB3's EvalCallback: `timesteps`, and arrays of `[evaluation, episode]`."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np

from trpo_lab.errors import UserError
from trpo_lab.results.readers.log import Log, Points


def recognises(arrays: Mapping[str, np.ndarray]) -> bool:
    return {"timesteps", "results"} <= arrays.keys()


def read(path: Path, arrays: Mapping[str, np.ndarray]) -> list[Log]:
    series = {
        f"evaluations/{name}": partial(_means, path, arrays, name) for name in arrays if name != "timesteps"
    }
    run = path.parent if path.stem == "evaluations" else path.with_suffix("")
    return [Log("SB3 evaluations", [path], run, series)]


def _means(path: Path, arrays: Mapping[str, np.ndarray], name: str) -> Points:
    steps, values = arrays["timesteps"], arrays[name]
    are_numbers = {steps.dtype.kind, values.dtype.kind} <= set("biuf")
    if not (are_numbers and steps.ndim == 1 and values.shape[:1] == steps.shape and values.size):
        raise UserError(f"In {path}, '{name}' does not have a row of numbers for each of the timesteps.")
    return steps, values.reshape(len(steps), -1).mean(axis=1, dtype=float)
