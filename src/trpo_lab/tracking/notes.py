"""What MLflow's UI shows as a run's description: how to repeat it, and where its report is."""

import re
import shlex
from functools import cache

from trpo_lab.tracking import store as tags
from trpo_lab.tracking.backend import Run
from trpo_lab.tracking.records import SweepRecord
from trpo_lab.tracking.runs_page import RunsPage, server_of
from trpo_lab.tracking.store import Store

_LINKED = re.compile(r"/runs/(\w+)/artifacts/report/")


class Notes:
    def __init__(self, store: Store, experiment_id: str) -> None:
        self._store, self._experiment = store, experiment_id
        self._page = RunsPage.within_ui(experiment_id)

    def of_seed(self, run_id: str, sweep_run: str | None) -> str:
        server = server_of(self._store.uri)
        place = f"MLFLOW_TRACKING_URI={shlex.quote(server)} " if server else ""
        command = f"    {place}trpo-lab reproduce {run_id}"
        return f"Train it again and compare every number:\n\n{command}{self._report(sweep_run)}"

    def link_report(self, record: SweepRecord, sweep_run: str) -> None:
        """Of the sweep's runs that link to no report, as when an earlier sweep was stopped before its own."""
        backend, planned = self._store.backend, {run.identity for run in record.runs}
        has_report = cache(lambda run_id: bool(backend.run(run_id)) and "report" in backend.files(run_id))
        runs = backend.search([self._experiment], {})
        seeds = [run for run in runs if run.tags.get(tags.IDENTITY) in planned]
        parents = {run.tags.get(tags.PARENT) for run in seeds}
        with backend.batch():
            for run in seeds + [run for run in runs if run.id in parents]:
                note = run.tags.get(tags.NOTE)
                linked = found[1] if (found := _LINKED.search(note or "")) else None
                is_edited = note not in (None, self._of(run, linked))
                if not (is_edited or (linked and has_report(linked))):
                    self._store.tag(run.id, tags.NOTE, self._of(run, sweep_run))

    def _of(self, run: Run, sweep_run: str | None) -> str:
        if tags.IDENTITY in run.tags:
            return self.of_seed(run.id, sweep_run)
        return f"The mean and spread over its seeds, which are its child runs.{self._report(sweep_run)}"

    def _report(self, sweep_run: str | None) -> str:
        return f"\n\n[The sweep's report]({self._page.report(sweep_run)})" if sweep_run else ""
