"""TensorBoard's event files: records of a length, an Event, and a checksum of each. A folder is one run."""

import re
import struct
from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from google_crc32c import value as crc32c

from trpo_lab.errors import UserError
from trpo_lab.results.readers.log import Log, Points

_HEAD, _TAIL = struct.Struct("<QI"), struct.Struct("<I")
_CLEANRL_SETTINGS = "hyperparameters/text_summary"


def is_named_so(path: Path) -> bool:
    return "tfevents" in path.name


def read_folder(files: Sequence[Path]) -> list[Log]:
    from tensorboard.compat.proto.event_pb2 import Event
    from tensorboard.util.tensor_util import make_ndarray

    points: dict[str, array[float]] = defaultdict(lambda: array("d"))
    settings: dict[str, str] = {}
    # Their names begin with the time at which they were opened.
    for file in sorted(files):
        for event in map(Event.FromString, _records(file)):
            for value in event.summary.value:
                kind = value.WhichOneof("value")
                if kind == "simple_value":
                    points[value.tag].extend((event.step, value.simple_value))
                elif kind == "tensor" and value.tag == _CLEANRL_SETTINGS:
                    table = b"".join(value.tensor.string_val).decode(errors="replace")
                    settings = dict(re.findall(r"^\|([^|\n]+)\|(.*)\|$", table, re.MULTILINE)[2:])
                elif kind == "tensor" and not value.tensor.tensor_shape.dim and not value.tensor.string_val:
                    points[value.tag].extend((event.step, float(make_ndarray(value.tensor))))
    series = {tag: partial(_pairs, numbers) for tag, numbers in points.items()}
    return [Log("TensorBoard events", list(files), files[0].parent, series, settings=settings)]


def _pairs(numbers: array[float]) -> Points:
    pairs = np.frombuffer(numbers).reshape(-1, 2)
    return pairs[:, 0], pairs[:, 1]


def _records(path: Path) -> Iterator[bytes]:
    """As in TensorBoard, a last record that is still being written is no fault."""
    with path.open("rb") as file:
        while len(head := file.read(_HEAD.size)) == _HEAD.size:
            length, checksum = _HEAD.unpack(head)
            if _checksum(head[:8]) != checksum:
                raise UserError(f"{path} is damaged before byte {file.tell():,}.")
            record, tail = file.read(length), file.read(_TAIL.size)
            if len(tail) < _TAIL.size:
                return
            if (_checksum(record),) != _TAIL.unpack(tail):
                raise UserError(f"{path} is damaged before byte {file.tell():,}.")
            yield record


def _checksum(content: bytes) -> int:
    crc = crc32c(content)
    return int(((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)
