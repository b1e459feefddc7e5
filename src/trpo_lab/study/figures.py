"""The figures that show a study's claims."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator
from matplotlib.transforms import ScaledTranslation

from trpo_lab.config.schema import PROBED_MULTIPLES
from trpo_lab.report.canvas import GREY, Canvas, Sketch
from trpo_lab.report.document import Figure
from trpo_lab.report.summary import mean_on
from trpo_lab.results.runs import Score
from trpo_lab.stats.intervals import Sample
from trpo_lab.study.claims import tracks as trust
from trpo_lab.study.declaration import Tracks
from trpo_lab.study.evidence import Evidence

GAIN_STYLES = {"true": ("-", "o"), "exact": ("--", "s"), "sampled": (":", "^")}


def _means(samples: Sequence[Sample], env: str) -> np.ndarray:
    """`[3, sample]`: each one's mean on the environment, and the ends of its interval."""
    intervals = [mean_on(sample, env) for sample in samples]
    return np.array([[mean.estimate, mean.low, mean.high] for mean in intervals], dtype=float).T


def _log_axis(axes: Axes) -> None:
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_locator(NullLocator())


def _over_grids(
    evidence: Evidence, canvas: Canvas, measure: Callable[[str], Sample], label: str
) -> list[Sketch]:
    """A panel for each environment and each set of arms whose points mean the same."""
    samples = {method: [measure(arm) for arm in grid.values()] for method, grid in evidence.grids.items()}

    def draw(env: str, methods: list[str], axes: Axes) -> None:
        seen = []
        for method in methods:
            points, (mean, low, high) = np.array(list(evidence.grids[method])), _means(samples[method], env)
            name = f"{method}: {evidence.study.arms[method].vary}"
            canvas.line(axes, method, points, mean, name, marker="o", markersize=3)
            # Bands of many arms would blend into one another; bars stand side by side.
            aside = ScaledTranslation(
                (methods.index(method) - (len(methods) - 1) / 2) / 50, 0, axes.figure.dpi_scale_trans
            )
            axes.vlines(
                points, low, high, canvas.colour(method), lw=0.9, alpha=0.7, transform=axes.transData + aside
            )
            seen += [value for sample in samples[method] for value in sample.get(env, {}).values()]
        centred, ticks = (
            evidence.is_centred(methods[0]),
            sorted({p for m in methods for p in evidence.grids[m]}),
        )
        if ticks[0] > 0:
            _log_axis(axes)
        shown = ticks[:: (len(ticks) + 4) // 5]
        axes.set_xticks(shown, [f"{'×' if centred else ''}{tick:.3g}" for tick in shown])
        axes.set(xlabel="multiple of the grid's centre" if centred else "value", ylabel=label)
        axes.set_ylim(min(0, *seen) - 0.05, max(1, *seen) + 0.05)

    kinds: dict[str | None, list[str]] = {}
    for method in samples:
        kinds.setdefault(
            None if evidence.is_centred(method) else evidence.study.arms[method].vary, []
        ).append(method)
    return [
        Sketch(env, partial(draw, env, group))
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
    multiples = np.array(PROBED_MULTIPLES)

    def draw(arm: str, env: str, series: dict[str, list[Sample]], label: str, axes: Axes) -> None:
        for name, samples in series.items():
            mean, low, high = _means(samples, env)
            dashes, marker = GAIN_STYLES[name]
            text = "true gain" if name == "true" else f"{name} surrogate"
            canvas.line(axes, arm, multiples, mean, text, linestyle=dashes, marker=marker, markersize=4)
            canvas.band(axes, arm, multiples, low, high)
        _log_axis(axes)
        axes.axvspan(multiples[0], 1, color=GREY, alpha=0.12, linewidth=0, label="inside the region")
        axes.set(xlabel="distance along the update / Δ", ylabel=label)
        if "true" not in series:
            for edge in {edge for claim in claims for edge in claim.band}:
                axes.axhline(edge, color="black", linewidth=0.7)

    sketches = []
    for arm in dict.fromkeys(evidence.main_arm(claim.arm) for claim in claims):
        gains = {gain: [trust.gains(evidence, arm, gain, at) for at in multiples] for gain in trust.GAINS}
        ratios = {
            gain: list(map(trust.ratios, gains["true"], gains[gain], strict=True)) for gain in trust.GAINS[1:]
        }
        for env in dict.fromkeys(env for sample in gains["true"] for env in sample):
            sketches.append(
                Sketch(f"{arm} on {env}: gains", partial(draw, arm, env, gains, "gain an update"))
            )
            sketches.append(
                Sketch(f"{arm} on {env}: ratio", partial(draw, arm, env, ratios, "true / predicted"))
            )
    caption = "Means over updates and seeds, with 95% intervals. The black lines are the declared band."
    return canvas.figure("trust", "True and predicted gain along the update", caption, sketches)
