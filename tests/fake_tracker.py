"""A tracker in memory, whose runs follow curves that a test chooses."""

import zlib

import numpy as np

from trpo_lab.tracking.records import PlannedRun, SweepRecord, TrackedRun
from trpo_lab.tracking.runs_page import RunsPage

BUDGET = 10_000
STEPS = np.arange(1, 51) * 200


class FakeTracker:
    """Has the methods of `Reader`. Returns run from a floor of 0 to a reference of 100."""

    def __init__(self):
        self.record = SweepRecord("s1", "demo", "trpo-lab run -m demo")
        self.tracked, self.histories, self.saved = {}, {}, []

    def plan(self, overrides, seeds, labels=None, unread=()):
        asked = {"env": "Toy-v0", **overrides}
        settings = {"variant": "trpo", "constraint": "kl", "steps": BUDGET, **asked}
        ignored = {key: settings.pop(key) for key in unread if key in settings}
        return [
            PlannedRun(
                identity=f"{sorted(settings.items())}/{seed}",
                seed=seed,
                settings=settings,
                unread=ignored,
                labels=dict(labels or {}),
                overrides=dict(overrides),
                floor=0.0,
                reference=100.0,
            )
            for seed in seeds
        ]

    def log(self, run, level, status="finished", code="c0de", noise=0.5, speed=10, metrics=None):
        """A curve that rises from 0 to `level`."""
        generator = np.random.default_rng(zlib.crc32(run.identity.encode()))
        returns = level * np.minimum(1, speed * (STEPS - STEPS[0]) / BUDGET) + generator.normal(0, noise, 50)
        series = {"train/return": returns, "update/delta": [0.01] * 50, "update/kl": [0.008] * 50}
        series |= {"update/bound": [1.0] * 50, **(metrics or {})}
        if status == "finished":
            series["eval/return"] = [level + generator.normal(0, noise)]
        identity = run.identity if code == "c0de" else run.identity + code
        self.histories[identity] = series
        last = {name: float(values[-1]) for name, values in series.items()}
        self.tracked[identity] = TrackedRun(
            run_id=identity,
            identity=identity,
            seed=run.seed,
            settings=run.settings,
            code=code,
            status=status,
            metrics=last,
            floor=run.floor,
            reference=run.reference,
            overrides=run.overrides,
            configuration=f"{zlib.crc32(repr(run.settings).encode()):x}",
        )

    def add(self, overrides, levels, unread=(), **options):
        """One arm, with a seed for each level. None is a run that never reached the tracker."""
        runs = self.plan(overrides, range(len(levels)), unread=unread)
        self.record.runs += runs
        for run, level in zip(runs, levels, strict=True):
            if level is not None:
                self.log(run, level, **options)
        return runs

    def experiments(self):
        return ["demo"]

    def runs(self, experiment):
        return list(self.tracked.values())

    def history(self, run_id, metric):
        values = list(self.histories[run_id].get(metric, []))
        return list(STEPS[: len(values)]), values

    def sweep(self, experiment, sweep_id=None):
        return self.record

    def provenance(self, run_id):
        return {"python": "3.14.1", "packages": {"torch": "2.16.0"}, "git": [{"commit": "abc123"}]}

    def runs_page(self, experiment):
        return RunsPage.of("https://me:secret@mlflow.invalid/team/", "7")

    def save_report(self, record, folder):
        self.saved.append(folder)
