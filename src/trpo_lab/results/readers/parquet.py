"""Parquet: one file, or a dataset whose folders, such as `arm=ppo/`, hold some of its columns."""

from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa

from trpo_lab.results.readers.request import UnrecognisedError
from trpo_lab.results.readers.sheet import Sheet

SUFFIXES = (".parquet", ".pq")
_NULL = "__HIVE_DEFAULT_PARTITION__"


def dataset_of(file: Path) -> Path:
    """The folder above the file's partitions, or else the file itself."""
    if not (depth := len(_partitions(file))):
        return file.parent if file.parent.suffix in SUFFIXES else file
    return (file if len(file.parents) > depth else file.absolute()).parents[depth]


def read(dataset: Path, files: Sequence[Path]) -> Sheet:
    try:
        parts = [pd.read_parquet(file, partitioning=None).assign(**_partitions(file)) for file in files]
    except pa.ArrowException as error:
        raise UnrecognisedError(f"Cannot read {dataset} as a table: {str(error).strip()}") from error
    return Sheet.of_frame(pd.concat(parts), dataset)


def _partitions(file: Path) -> dict[str, str]:
    found = {}
    for folder in file.absolute().parents:
        name, is_partition, value = folder.name.partition("=")
        if not is_partition:
            break
        found[unquote(name)] = "" if value == _NULL else unquote(value)
    return found
