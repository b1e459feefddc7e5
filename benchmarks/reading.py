"""CPU time and peak memory of `trpo_lab.read`, by format and number of rows.

python benchmarks/reading.py 1000000 10000000
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

RUNS = 100


def tidy(rows: int) -> pd.DataFrame:
    run, point = np.divmod(np.arange(rows), rows // RUNS)
    returns = np.random.default_rng(0).normal(100, 30, rows).round(6)
    arms = pd.array(["trpo", "ppo"], "str").take(run % 2)
    return pd.DataFrame({"arm": arms, "seed": run // 2, "step": 10 * point + 10, "return": returns})


def write_csv(folder: Path, rows: int) -> None:
    pyarrow.csv.write_csv(pa.Table.from_pandas(tidy(rows), preserve_index=False), folder / "results.csv")


def write_parquet(folder: Path, rows: int) -> None:
    tidy(rows).to_parquet(folder / "results.parquet")


def write_monitors(folder: Path, rows: int) -> None:
    for (arm, seed), run in tidy(rows).groupby(["arm", "seed"]):
        (path := folder / f"{arm}/seed{seed}").mkdir(parents=True)
        table = pa.table({"r": run["return"], "l": np.full(len(run), 10), "t": run["step"] / 100})
        pyarrow.csv.write_csv(table, path / "0.monitor.csv")


def write_events(folder: Path, rows: int) -> None:
    """One run's file under each run's name, since writing takes far longer than reading."""
    from tensorboard.compat.proto.event_pb2 import Event
    from tensorboard.compat.proto.summary_pb2 import Summary
    from tensorboard.summary.writer.record_writer import RecordWriter

    with tempfile.TemporaryFile() as file:
        writer = RecordWriter(file)
        for step in range(1, rows // RUNS + 1):
            value = Summary.Value(tag="charts/episodic_return", simple_value=step % 97)
            writer.write(Event(wall_time=1, step=step, summary=Summary(value=[value])).SerializeToString())
        file.seek(0)
        content = file.read()
    for run in range(RUNS):
        (folder / f"arm{run}").mkdir()
        (folder / f"arm{run}/events.out.tfevents.1").write_bytes(content)


def measure(folder: str) -> None:
    from trpo_lab import read

    started = time.process_time()
    rows = len(read(folder))
    seconds = time.process_time() - started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{rows:>12,} rows {seconds:6.1f} s {peak:6,.0f} MB")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["write", name, folder, rows]:
            globals()[f"write_{name}"](Path(folder), int(rows))
        case ["measure", folder]:
            measure(folder)
        case sizes:
            # Each step is a process of its own, so that the peak memory is that of reading.
            for name in ("csv", "parquet", "monitors", "events"):
                for rows in sizes or ["1000000"]:
                    with tempfile.TemporaryDirectory() as folder:
                        subprocess.run([sys.executable, __file__, "write", name, folder, rows], check=True)
                        print(f"{name:<9}", end="", flush=True)
                        subprocess.run([sys.executable, __file__, "measure", folder], check=True)
