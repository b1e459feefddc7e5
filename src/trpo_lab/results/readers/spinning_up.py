"""Spinning Up's progress.txt, in a folder `NAME_sSEED` that may begin with a date."""

import re

from trpo_lab.results.readers.log import Log
from trpo_lab.results.readers.progress import Progress
from trpo_lab.results.readers.request import Request
from trpo_lab.results.readers.sheet import Sheet

FORMAT = Progress(
    "Spinning Up progress",
    marks=("TotalEnvInteracts", "AverageEpRet"),
    steps=("TotalEnvInteracts",),
    nan_is_a_gap=True,
)
recognises = FORMAT.recognises
_FOLDER = re.compile(r"(?:\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d-)?(.+)_s(\d+)")


def read(sheet: Sheet, request: Request) -> list[Log]:
    (log,) = FORMAT.read(sheet, request)
    if match := _FOLDER.fullmatch(log.run.absolute().name):
        log.arm, log.seed = "" if log.run.absolute().parent.name.endswith(match[1]) else match[1], match[2]
    return [log]
