"""NumPy's files. Those that hold Python objects are refused, since loading one can run any code."""

import zipfile
import zlib
from pathlib import Path

import numpy as np

from trpo_lab.results.readers.request import UnrecognisedError

SUFFIXES = (".npz", ".npy")
MAX_UNPACKED_BYTES = 1_000_000_000


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    """The one array of a `.npy` goes by the file's name."""
    try:
        loaded = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return {path.stem: loaded}
        with loaded:
            if sum(member.file_size for member in loaded.zip.infolist()) > MAX_UNPACKED_BYTES:
                raise UnrecognisedError(f"{path} unpacks to over {MAX_UNPACKED_BYTES // 10**6:,} MB.")
            return {name: np.asarray(array) for name, array in loaded.items()}
    except (ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        raise UnrecognisedError(
            f"{path} is damaged, or holds pickled objects, which are never loaded. Save plain arrays, as "
            "with np.savez(path, **scores)."
        ) from error
