"""A saved view of MLflow's UI, kept in a tag of the experiment: the latest sweep's mean curves."""

import json
import time
from collections.abc import Iterable, Sequence

from trpo_lab.tracking.store import KIND

KEY = "mean-curves"
TAG = f"mlflow.sharedViewState.{KEY}"

_MOST_RUNS = 80
"""The tag's column holds 5,000 characters."""
# Of Paul Tol's bright scheme. The report's colours would suggest that an arm has the same one in both.
_COLOURS = ["#4477AA", "#EE6677", "#228833", "#CCBB44", "#66CCEE", "#AA3377"]


def next_colour(taken: Iterable[str]) -> str:
    """The UI picks one from a run's id, and often gives two arms nearly the same."""
    return min(_COLOURS, key=list(taken).count)


def view(parents: Sequence[str]) -> str:
    search = f"attributes.run_id IN ({', '.join(map(repr, parents))})"
    chart = {
        "uuid": KEY,
        "type": "LINE",
        "metricSectionId": KEY,
        "metricKey": "seeds/train/return/mean",
        "displayPoints": False,
        "xAxisKey": "step",
        "scaleType": "linear",
        "xAxisScaleType": "linear",
        "lineSmoothness": 0,
        "range": {},
    }
    section = {"uuid": KEY, "name": "Mean curves", "display": True, "isReordered": True, "columns": 1}
    state = {
        "searchFilter": search if len(parents) <= _MOST_RUNS else f"tags.`{KIND}` = 'configuration'",
        "runsHiddenMode": "FIRST_20_RUNS",
        "compareRunCharts": [chart],
        "compareRunSections": [section],
        "isAccordionReordered": True,  # or the sections that the UI adds are sorted before it
    }
    return json.dumps(
        {"name": "Mean curves", "createdAt": int(time.time() * 1000), "state": json.dumps(state)}
    )
