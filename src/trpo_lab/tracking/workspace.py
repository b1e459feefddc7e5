"""Where things are kept under the working directory."""

import json
import os
from contextlib import suppress
from pathlib import Path

from trpo_lab.tracking.files import write_json
from trpo_lab.tracking.records import SweepRecord
from trpo_lab.tracking.run_folder import RunFolder


class Workspace:
    def __init__(self, root: Path | None = None) -> None:
        self.root = (root or Path.cwd()).resolve()
        self.output = self.root / "multirun"
        self.database = self.root / "mlflow.db"
        self.artifacts = self.output / "artifacts"

    def remote_uri(self) -> str | None:
        """The user's own tracking URI, if there is one."""
        return os.environ.get("MLFLOW_TRACKING_URI") or None

    def folder(self, identity: str) -> RunFolder:
        return RunFolder(self.output / "runs" / identity)

    def folders(self) -> list[RunFolder]:
        return [RunFolder(path.parent) for path in sorted(self.output.glob("runs/*/run.json"))]

    def sweep_path(self, sweep_id: str) -> Path:
        return self.output / "sweeps" / f"{sweep_id}.json"

    def save_sweep(self, record: SweepRecord) -> None:
        write_json(self.sweep_path(record.id), record.to_json())

    def sweep_paths(self) -> list[Path]:
        return sorted(self.output.glob("sweeps/*.json"))

    def sweeps(self) -> list[SweepRecord]:
        """Oldest first. One that a power cut has damaged is passed over: its runs' folders say enough."""
        records = []
        for path in self.sweep_paths():
            with suppress(ValueError):
                records.append(SweepRecord.from_json(json.loads(path.read_bytes())))
        return records
