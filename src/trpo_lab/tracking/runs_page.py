"""Addresses in MLflow's UI for a report to link to."""

from dataclasses import dataclass
from typing import Self
from urllib.parse import quote, urlencode, urlsplit

from trpo_lab.tracking.store import CONFIGURATION

LOCAL_UI = "http://127.0.0.1:5000"


@dataclass(frozen=True)
class RunsPage:
    """An experiment's table of runs."""

    base: str
    is_served: bool
    """False if it answers only while `trpo-lab ui` runs."""

    @classmethod
    def of(cls, uri: str, experiment_id: str) -> Self:
        site = LOCAL_UI
        if is_served := uri.startswith(("http://", "https://")):
            parts = urlsplit(uri)  # its user and its query may be secrets
            site = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"
        return cls(f"{site}/#/experiments/{experiment_id}/runs", is_served)

    def address(self, configuration: str) -> str:
        """A search, since adding seeds replaces the parent run and its id."""
        search = f"tags.`{CONFIGURATION}` = '{configuration}'"
        query = {"searchFilter": search, "workflowType": "machine_learning"}
        return f"{self.base}?{urlencode(query, quote_via=quote)}"
