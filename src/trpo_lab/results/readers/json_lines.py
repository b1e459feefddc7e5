"""One JSON object a line, as a table: Ray's result.json, SB3's progress.json, and any `.jsonl`."""

import json
from pathlib import Path

import pandas as pd

from trpo_lab.results.readers.request import UnrecognisedError
from trpo_lab.results.readers.sheet import Sheet, read_text


def is_named_so(path: Path) -> bool:
    return path.suffix.lower() == ".jsonl" or path.name in ("result.json", "progress.json")


def read(path: Path) -> Sheet:
    records = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not line.strip():
            continue
        try:
            # As text, a written NaN stays apart from a key that is absent.
            record = json.loads(line, parse_constant=str)
        except ValueError, RecursionError:
            record = None
        if not isinstance(record, dict):
            raise UnrecognisedError(f"{path}, line {number} is not a JSON object. Was it cut short?")
        records.append(record)
    return Sheet.of_frame(pd.json_normalize(records, sep="/"), path)
