"""The figures that show a study's claims."""

from collections.abc import Callable, Sequence
from dataclasses import astuple
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.transforms import ScaledTranslation

from trpo_lab.config.schema import PROBED_MULTIPLES
from trpo_lab.report.canvas import GREY, Canvas, Sketch, log_axis, stacked
from trpo_lab.report.document import Figure
from trpo_lab.report.summary import mean_on
from trpo_lab.results.runs import Score
from trpo_lab.stats.intervals import Sample
from trpo_lab.study.claims import tracks as trust
from trpo_lab.study.declaration import Tracks
from trpo_lab.study.evidence import Evidence


def _means(samples: Sequence[Sample], env: str, **columns: Any) -> pd.DataFrame:
    """Each sample's mean on the environment, and the ends of its interval."""
    means = np.array([astuple(mean_on(sample, env)) for sample in samples], dtype=float)
    return pd.DataFrame({**columns, **dict(zip(("mean", "low", "high"), means.T, strict=True))})


def _over_grids(
    evidence: Evidence, canvas: Canvas, measure: Callable[[str], Sample], label: str
) -> list[Sketch]:
    """A panel for each environment and each set of arms whose points mean the same."""
    grids = {
        method: grid
        for method, grid in evidence.grids.items()
        if len(evidence.study.arms[method].varied) == 1
    }
    samples = {method: [measure(arm) for arm in grid.values()] for method, grid in grids.items()}

    def draw(env: str, data: pd.DataFrame, axes: Axes) -> None:
        methods = list(data["arm"].unique())
        names = {method: f"{method}: {evidence.study.arms[method].vary}" for method in methods}
        canvas.lines(axes, data, "point", "mean", names, bands=False, marker="o", markersize=4)
        for at, (method, rows) in enumerate(data.groupby("arm", sort=False)):
            # Bands of many arms would blend into one another; bars stand side by side.
            aside = ScaledTranslation((at - (len(methods) - 1) / 2) / 50, 0, axes.figure.dpi_scale_trans)
            bars = rows["point"], rows["low"], rows["high"], canvas.colour(str(method))
            axes.vlines(*bars, lw=0.9, alpha=0.7, transform=axes.transData + aside)
        centred, ticks = evidence.is_centred(methods[0]), sorted(data["point"].unique())
        if ticks[0] > 0:
            log_axis(axes)
        shown = ticks[:: (len(ticks) + 4) // 5]
        axes.set_xticks(shown, [f"{'×' if centred else ''}{tick:.3g}" for tick in shown])
        axes.set(xlabel="multiple of the grid's centre" if centred else "value", ylabel=label)
        seen = [x for method in methods for sample in samples[method] for x in sample.get(env, {}).values()]
        axes.set_ylim(min(0, *seen) - 0.05, max(1, *seen) + 0.05)

    kinds: dict[str, list[str]] = {}
    for method in samples:
        key = "" if evidence.is_centred(method) else evidence.study.arms[method].varied[0]
        kinds.setdefault(key, []).append(method)
    return [
        Sketch(
            env,
            stacked(_means(samples[method], env, arm=method, point=list(grids[method])) for method in group),
            partial(draw, env),
        )
        for methods in kinds.values()
        for env in evidence.results.scales
        for group in canvas.groups(method for method in methods if any(env in s for s in samples[method]))
    ]


def sensitivity(evidence: Evidence, canvas: Canvas, score: Score) -> Figure:
    results = evidence.results
    sketches = _over_grids(evidence, canvas, lambda arm: results.scores(arm, score), results.unit(score))
    caption = "Means over fresh seeds, with 95% intervals. An insensitive arm is high and flat."
    return canvas.figure(f"sensitivity-{score}", f"Sensitivity of the {score} score", caption, sketches)


def binding(evidence: Evidence, canvas: Canvas) -> Figure:
    sketches = _over_grids(evidence, canvas, evidence.bound_share, "share of updates")
    caption = (
        "The share of updates whose step the region limited. Near 0, the other settings decide the step."
    )
    return canvas.figure("binding", "How often the region was the limit", caption, sketches)


def trust_gains(evidence: Evidence, canvas: Canvas, claims: Sequence[Tracks]) -> Figure:
    def draw(label: str, data: pd.DataFrame, axes: Axes) -> None:
        names = {name: "true gain" if name == "true" else f"{name} surrogate" for name in data["gain"]}
        canvas.lines(axes, data, "multiple", "mean", names, by="gain", marker="o", markersize=4)
        log_axis(axes)
        axes.axvspan(PROBED_MULTIPLES[0], 1, color=GREY, alpha=0.12, linewidth=0, label="inside the region")
        axes.set(xlabel="distance along the update / Δ", ylabel=label)
        if "true" not in names:
            for edge in {edge for claim in claims for edge in claim.band}:
                axes.axhline(edge, color="black", linewidth=0.7)

    sketches = []
    for arm in dict.fromkeys(evidence.main_arm(claim.arm) for claim in claims):
        gains = {
            gain: [trust.gains(evidence, arm, gain, at) for at in PROBED_MULTIPLES] for gain in trust.GAINS
        }
        ratios = {
            gain: list(map(trust.ratios, gains["true"], gains[gain], strict=True)) for gain in trust.GAINS[1:]
        }
        for env in dict.fromkeys(env for sample in gains["true"] for env in sample):
            for name, series, label in (
                ("gains", gains, "gain an update"),
                ("ratio", ratios, "true / predicted"),
            ):
                data = stacked(
                    _means(samples, env, arm=arm, gain=gain, multiple=PROBED_MULTIPLES)
                    for gain, samples in series.items()
                )
                sketches.append(Sketch(f"{arm} on {env}: {name}", data, partial(draw, label)))
    caption = "Means over updates and seeds, with 95% intervals. The black lines are the declared band."
    return canvas.figure("trust", "True and predicted gain along the update", caption, sketches)
