"""A Ray Tune trial: progress.csv or result.json, with its settings in params.json.

progress.csv keeps only the columns of the first result, so the return may be in result.json alone.
"""

import ast
import json
import re
from contextlib import suppress
from typing import Any

import pandas as pd

from trpo_lab.errors import UserError
from trpo_lab.results.readers.log import Log
from trpo_lab.results.readers.progress import Progress
from trpo_lab.results.readers.request import Request
from trpo_lab.results.readers.sheet import Sheet, read_text

FORMAT = Progress(
    "Ray Tune trial",
    marks=("training_iteration",),
    steps=("num_env_steps_sampled_lifetime", "env_runners/num_env_steps_sampled_lifetime", "timesteps_total"),
    nan_is_a_gap=True,
)
recognises = FORMAT.recognises
_FOLDER = re.compile(r"(.+?)_[0-9a-f]{5,8}(?:_\d{5})?_\d+_(?:(.*)_)?\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d.*")
"""The trainable, the trial's id and number, the settings that were searched, and the time."""


def read(sheet: Sheet, request: Request) -> list[Log]:
    (log,) = FORMAT.read(sheet, request)
    settings = _settings(sheet)
    if match := _FOLDER.fullmatch(log.run.absolute().name):
        log.arm = match[1].removesuffix(f"_{settings.get('env')}")
        settings = settings or dict(re.findall(r"([^,=]+)=([^,]*)", match[2] or ""))
    log.settings = pd.json_normalize(settings, sep="/").iloc[0].to_dict() if settings else {}
    return [log]


def _settings(sheet: Sheet) -> dict[str, Any]:
    found = None
    if (params := sheet.path.with_name("params.json")).is_file():
        try:
            found = json.loads(read_text(params))
        except ValueError as error:
            raise UserError(f"{params} is not JSON: {error}") from error
    elif (column := sheet.column("config")) and len(sheet.cells):
        # Older versions print the settings into each row, objects and all.
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            found = ast.literal_eval(sheet.cells[column].iloc[0])
    return found if isinstance(found, dict) else {}
