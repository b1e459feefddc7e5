"""One run's folder: the first and the fullest record of it. docs/reproducibility.md gives the format."""

import hashlib
import json
import zlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypedDict

from filelock import BaseFileLock, FileLock, Timeout

from trpo_lab.tracking.files import write_atomically, write_json
from trpo_lab.tracking.records import Status, check_format

DESCRIPTION, RESULT, POLICY = "run.json", "result.json", "policy.safetensors"


class Record(TypedDict):
    """One iteration."""

    iteration: int
    step: int
    time: int
    """Milliseconds since 1970."""
    metrics: dict[str, float]


@dataclass(frozen=True)
class Result:
    status: Status
    final: float | None = None
    """`eval/return` of the final policy."""
    hardware: dict[str, str] = field(default_factory=dict)
    error: str | None = None
    sizes: dict[str, int] = field(default_factory=dict)
    """Of the files that it vouches for: a power cut can leave them shorter than they were written."""
    reads: dict[str, str] = field(default_factory=dict)
    """What it read in training, beyond its fingerprint."""
    no_state_because: str | None = None
    """Why it kept no state for a longer run to go on from."""

    @property
    def is_done(self) -> bool:
        return self.status in ("finished", "diverged")


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path, self.identity = path, path.name
        self._records = path / "iterations.jsonl"

    def claim(self) -> BaseFileLock | None:
        """The right to train this run, unless another process has it. It ends with its process."""
        self.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path / ".lock", thread_local=False)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            return None
        return lock

    def is_claimed(self) -> bool:
        if not self.path.exists():
            return False
        lock = self.claim()
        if lock:
            lock.release()
        return lock is None

    def begin(self, description: dict[str, Any]) -> None:
        for stale in [self.path / RESULT, *self.path.glob(".*.partial"), *self.path.glob("state-*")]:
            stale.unlink(missing_ok=True)
        write_json(self.path / DESCRIPTION, description)

    def description(self) -> dict[str, Any]:
        description = json.loads((self.path / DESCRIPTION).read_bytes())
        check_format(description, "run folder")
        return dict(description)

    def keep_records(self, count: int) -> None:
        """Drop the iterations that a resumed run is about to repeat."""
        if count == 0:
            self._drop_checkpoints()  # it belongs to another attempt, made perhaps on other hardware
        with self._records.open("ab") as file:
            file.truncate(sum(len(line) for line in self._lines()[:count]))

    def append(self, records: Iterable[Record]) -> None:
        with self._records.open("a") as file:
            file.write("".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records))

    def records(self, start: int = 0) -> list[Record]:
        """The whole iterations from `start` on."""
        records = []
        with suppress(ValueError):  # a torn line ends them
            for line in self._lines()[start:]:
                records.append(json.loads(line))
        return records

    def curve(self, metric: str) -> tuple[list[int], list[float]]:
        """The steps at which it was logged, and its values."""
        records = [record for record in self.records() if metric in record["metrics"]]
        return [record["step"] for record in records], [record["metrics"][metric] for record in records]

    def save_checkpoint(self, iterations: int, content: bytes) -> None:
        path = self.path / _state_name("checkpoint", iterations, content)
        write_atomically(path, content)
        self._drop_checkpoints(keep=path)

    def checkpoint(self) -> bytes | None:
        return found[1] if (found := self._whole_state("checkpoint")) else None

    def keep_state(self, iterations: int, content: bytes) -> None:
        """The result does not vouch for it, so deleting it loses nothing but time."""
        write_atomically(self.path / _state_name("state", iterations, content), content)

    def kept_state(self) -> tuple[int, bytes] | None:
        return self._whole_state("state")

    def take_over(self, shorter: RunFolder) -> None:
        """Become that run as it was when it kept its state, as if interrupted there."""
        if state := shorter.kept_state():
            self.keep_records(0)
            self.append(shorter.records()[: state[0]])
            self.save_checkpoint(*state)

    def finish(
        self,
        status: Status,
        final: float | None,
        policy: bytes | None,
        hardware: dict[str, str],
        reads: dict[str, str],
        no_state_because: str | None = None,
    ) -> None:
        files = [self.path / DESCRIPTION, self._records]
        if policy is not None:
            write_atomically(self.path / POLICY, policy)
            files.append(self.path / POLICY)
        sizes = {path.name: path.stat().st_size for path in files}
        result = Result(status, final, hardware, None, sizes, reads, no_state_because)
        write_json(self.path / RESULT, vars(result))
        self._drop_checkpoints()

    def fail(self, error: str) -> None:
        write_json(self.path / RESULT, vars(Result("failed", error=error)))

    def result(self) -> Result:
        with suppress(FileNotFoundError, ValueError):
            result = Result(**json.loads((self.path / RESULT).read_bytes()))
            if all((self.path / name).stat().st_size == size for name, size in result.sizes.items()):
                return result
        return Result("unfinished")

    def _whole_state(self, kind: str) -> tuple[int, bytes] | None:
        """One that is undamaged, and whose iterations are all on record."""
        for path in self.path.glob(f"{kind}-*"):
            content, iterations = path.read_bytes(), int(path.name.split("-")[1])
            if path.name == _state_name(kind, iterations, content) and len(self.records()) >= iterations:
                return iterations, content
        return None

    def _lines(self) -> list[bytes]:
        try:
            lines = self._records.read_bytes().splitlines(keepends=True)
        except FileNotFoundError:
            return []
        return [line for line in lines if line.endswith(b"\n")]

    def _drop_checkpoints(self, keep: Path | None = None) -> None:
        for path in list(self.path.glob("checkpoint-*")):
            if path != keep:
                path.unlink()


type Points = dict[tuple[int, str], float]
"""Values by step and metric."""


def repeatable_points(records: Iterable[Record]) -> Points:
    return {
        (record["step"], name): value
        for record in records
        for name, value in record["metrics"].items()
        if is_repeatable(name)
    }


def is_repeatable(metric: str) -> bool:
    return not metric.startswith("time/")


def digest(points: Points) -> str:
    return hashlib.sha256(repr(sorted(points.items())).encode()).hexdigest()[:16]


def _state_name(kind: str, iterations: int, content: bytes) -> str:
    return f"{kind}-{iterations}-{zlib.crc32(content):08x}.safetensors"
