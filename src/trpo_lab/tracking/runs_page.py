"""Addresses in MLflow's UI, for the terminal, a report or a run's description to link to."""

from dataclasses import dataclass
from typing import Self
from urllib.parse import quote, urlencode, urlsplit

from trpo_lab.tracking import mean_curves
from trpo_lab.tracking.backend import Experiment
from trpo_lab.tracking.store import CONFIGURATION

LOCAL_UI = "http://127.0.0.1:5000"


@dataclass(frozen=True)
class RunsPage:
    """An experiment's table of runs."""

    base: str
    is_served: bool
    """False if it answers only while `trpo-lab ui` runs."""

    @classmethod
    def of(cls, uri: str, experiment_id: str, local_ui: str = LOCAL_UI) -> Self:
        site = server_of(uri)
        return cls(f"{site or local_ui}/#/experiments/{experiment_id}/runs", site is not None)

    @classmethod
    def within_ui(cls, experiment_id: str) -> Self:
        """For links on the UI's own pages, which must work on any host and port."""
        return cls(f"#/experiments/{experiment_id}/runs", is_served=True)

    def address(self, configuration: str) -> str:
        """A search, since adding seeds replaces the parent run and its id."""
        return self._link(searchFilter=f"tags.`{CONFIGURATION}` = '{configuration}'")

    def landing(self, experiment: Experiment) -> str:
        """The chart of its mean curves, unless an earlier version or another trainer made it."""
        if mean_curves.TAG not in experiment.tags:
            return self._link()
        return self._link(compareRunsMode="CHART", viewStateShareKey=mean_curves.KEY)

    def report(self, sweep_run: str) -> str:
        return self._link(f"/{sweep_run}/artifacts/report/report.html")

    def _link(self, path: str = "", **query: str) -> str:
        # Without it the UI is in its mode for language models.
        query["workflowType"] = "machine_learning"
        return f"{self.base}{path}?{urlencode(query, quote_via=quote)}"


def server_of(uri: str) -> str | None:
    """None for a database."""
    if not uri.startswith(("http://", "https://")):
        return None
    parts = urlsplit(uri)  # its user and its query may be secrets
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"
