"""Reads files as `trpo-lab report --from` does, short of the report."""

import re
import shlex
from pathlib import Path

import pytest

from trpo_lab.errors import UserError
from trpo_lab.results.imported import imported_results
from trpo_lab.results.readers.files import read_paths
from trpo_lab.results.readers.request import Request, parse_columns
from trpo_lab.verdicts.comparison import metric_of

DATA = Path(__file__).parents[2] / "shared/data"
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="needs the published results")


def write(folder, text, name="results.csv"):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def read_results(paths, score="final", columns=None, **options):
    request = Request(parse_columns(columns), **options)
    return imported_results(read_paths(paths, request), score, metric_of(request.metric, None))


def scores(*paths, score="final", **options):
    results = read_results(paths, score, **options)
    return {arm: [results.raw_score(run, score) for run in results.runs_of(arm)] for arm in results.arms}


def curves(*paths, **options):
    """Each arm's runs, each as step -> value."""
    results = read_results(paths, **options)
    return {
        arm: [dict(zip(run.curve.steps, run.curve.values, strict=True)) for run in results.runs_of(arm)]
        for arm in results.arms
    }


def offered_columns(*paths):
    """The value of the `--columns` that the refusal prints."""
    with pytest.raises(UserError) as refusal:
        read_results(paths)
    return shlex.split(re.search(r"--columns ('[^']*'|\S+?),?(?: |\.?$)", str(refusal.value))[1])[0]
