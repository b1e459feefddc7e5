"""TensorBoard's download of one curve. Only its name can say which: `run-RUN-tag-TAG.csv`, or `RUN.csv`."""

import re
from functools import partial

from trpo_lab.results.readers.log import Log
from trpo_lab.results.readers.names import plain
from trpo_lab.results.readers.progress import column_points
from trpo_lab.results.readers.request import Request
from trpo_lab.results.readers.sheet import Row, Sheet
from trpo_lab.results.readers.tags import EVALUATION, TRAINING

_COLUMNS = ("wall_time", "step", "value")
_NAME = re.compile(r"run[-_](.+?)-tag-(.+)")
WARNING = (
    "A download from TensorBoard holds a sample of a long curve, and unless its name has a tag, it is taken "
    "to be the training return. The event files have every point and its tag."
)


def recognises(header: Row) -> bool:
    return sorted(plain(name) for name in header if name) == sorted(_COLUMNS)


def read(sheet: Sheet, request: Request) -> list[Log]:
    name, tag = sheet.path.stem, request.tag or "train/return"
    if match := _NAME.fullmatch(name):
        # A browser saves the slashes of a tag as underscores.
        known = {tag.replace("/", "_"): tag for tag in (*TRAINING, *EVALUATION, tag)}
        name, tag = match[1], known.get(match[2], match[2])
    step, value = (sheet.column(column) or column for column in _COLUMNS[1:])
    series = {tag: partial(column_points, sheet, step, value, request)}
    return [Log("TensorBoard CSV", [sheet.path], sheet.path.parent / name, series, warning=WARNING)]
