"""The figures that every report has."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from trpo_lab.report.canvas import GREY, LINE, Canvas, Sketch, steps_axis, wrapped
from trpo_lab.report.document import Figure
from trpo_lab.report.summary import mean_on
from trpo_lab.results.curves import window_ends
from trpo_lab.results.runs import Run, Score
from trpo_lab.results.tracked import History
from trpo_lab.stats.aggregates import performance_profile
from trpo_lab.stats.intervals import MIN_SEEDS, Sample, critical_value
from trpo_lab.wording import counted

MOST_CURVE_POINTS = 50
MOST_DOTS = 200
MOST_DISTANCE_SEEDS = 10


def _common_grid(runs: Sequence[Run]) -> np.ndarray:
    curves = [run.curve for run in runs if run.curve]
    points = min(MOST_CURVE_POINTS, int(np.median([len(curve) for curve in curves])))
    # Runs overshoot their budget by different amounts; a later window would hold only some of them.
    complete = [
        run.curve.steps[-1] for run in runs if run.curve and run.curve.steps[-1] >= (run.budget or np.inf)
    ]
    return window_ends(min(complete, default=max(curve.steps[-1] for curve in curves)), points)


def mean_and_reach(grid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean over the rows that have a value, and the half-width of its 95% interval."""
    values = np.ma.masked_invalid(grid)
    counts = values.count(axis=0)
    enough = np.maximum(counts, MIN_SEEDS)
    reach = critical_value(enough - 1) * values.std(axis=0).filled(np.nan) / np.sqrt(enough - 1)
    return values.mean(axis=0).filled(np.nan), np.where(counts >= MIN_SEEDS, reach, np.nan)


def learning_curves(canvas: Canvas, arms: Sequence[str]) -> Figure:
    results = canvas.results

    def draw(env: str, group: list[str], axes: Axes) -> None:
        runs = [run for arm in group for run in results.arms[arm][env]]
        if not any(run.curve for run in runs):
            axes.text(0.5, 0.5, "no curve was recorded", ha="center", transform=axes.transAxes)
            return
        ends, seen = _common_grid(runs), []
        for arm in group:
            grid = results.grid(arm, env, ends)
            counts = np.isfinite(grid).sum(axis=0)
            if not counts.any():
                continue
            mean, reach = mean_and_reach(grid)
            last = counts[counts > 0][-1]
            seeds = counted(len(grid), "seed") + (f", {last} at its end" if last < len(grid) else "")
            canvas.line(axes, arm, ends, mean, f"{arm} ({seeds})")
            canvas.band(axes, arm, ends, mean - reach, mean + reach)
            seen += [np.nanmin(grid), np.nanmax(grid)]
        # Few seeds give bands far wider than any return, which would flatten the curves.
        if seen and (room := 0.05 * np.ptp(seen)):
            bottom, top = axes.get_ylim()
            axes.set_ylim(max(bottom, min(seen) - room), min(top, max(seen) + room))
        axes.set_ylabel(quantity)
        steps_axis(axes)

    quantity = results.metric.name if results.metric else "training return"
    diverged = "; a diverged run counts at the floor from then on" if results.has_floor else ""
    caption = (
        f"Mean over seeds of the {quantity} in equal windows of steps, with a 95% interval at each "
        f"window that has at least {MIN_SEEDS} seeds. A run that ends early is not extended{diverged}."
    )
    with_curves = [arm for arm in arms if any(run.curve for run in results.runs_of(arm))]
    return canvas.figure("curves", "Learning curves", caption, canvas.per_environment(with_curves, draw))


def score_strips(canvas: Canvas, arms: Sequence[str], score: Score) -> Figure:
    samples = {arm: canvas.results.returns(arm, score) for arm in arms}
    return strips(
        canvas,
        samples,
        f"{score}-scores",
        f"{score.capitalize()} scores",
        f"{score} {canvas.results.quantity}",
    )


def strips(canvas: Canvas, samples: Mapping[str, Sample], slug: str, title: str, axis: str) -> Figure:
    results, arms = canvas.results, list(samples)

    def draw(env: str, group: list[str], axes: Axes) -> None:
        beside = axes.get_yaxis_transform()
        for row, arm in enumerate(group):
            runs = results.arms[arm][env]
            by_seed = samples[arm].get(env, {})
            axes.text(0, row - 0.16, wrapped(arm), transform=beside, va="bottom")
            for status, marker in (("finished", "o"), ("diverged", "x")):
                dots = [by_seed[run.seed] for run in runs if run.status == status and run.seed in by_seed]
                dots = sorted(dots)[:: len(dots) // MOST_DOTS + 1]
                heights = row + np.random.default_rng(0).uniform(-0.07, 0.07, len(dots))
                axes.plot(dots, heights, marker, color=canvas.colour(arm), alpha=0.6, markersize=4)
            mean = mean_on(samples[arm], env)
            if mean.low is not None:
                axes.plot(np.array([mean.low, mean.high]), [row + 0.2] * 2, color="black", linewidth=1.2)
            if mean.estimate is not None:
                axes.plot(mean.estimate, row + 0.2, "D", color="black", markersize=4)
        axes.set(ylim=(len(group) - 0.62, -0.62), yticks=[], xlabel=axis)
        axes.spines["left"].set_visible(False)

    def sketch(env: str, group: list[str]) -> Sketch:
        lines = max(wrapped(arm).count("\n") + 1 for arm in group)
        return Sketch(env, partial(draw, env, group), height=len(group) * (0.15 + 2 * LINE * lines))

    caption = "A dot is a run and a cross a diverged run. Under them: the mean and its 95% interval."
    if any(len(runs) >= MOST_DOTS for arm in arms for runs in results.arms[arm].values()):
        caption += f" Dots are thinned evenly to at most {MOST_DOTS} an arm."
    sketches = (sketch(env, group) for env, group in canvas.by_environment(arms))
    return canvas.figure(slug, title, caption, sketches)


def profiles(canvas: Canvas, arms: Sequence[str], score: Score) -> Figure:
    results = canvas.results
    samples = {arm: sample for arm in arms if len(sample := results.scores(arm, score)) > 1}

    def draw(group: list[str], axes: Axes) -> None:
        scores = [value for arm in group for by_seed in samples[arm].values() for value in by_seed.values()]
        room = 0.02 * np.ptp(scores) or 0.02
        thresholds = np.linspace(min(scores) - room, max(scores) + room, 200)
        for arm in group:
            canvas.line(axes, arm, thresholds, performance_profile(samples[arm], thresholds), arm)
        axes.set(xlabel=results.unit(score), ylabel="share of runs above it", ylim=(-0.03, 1.03))

    caption = "The share of runs that score above each threshold, with every environment weighted alike."
    sketches = (Sketch("All environments", partial(draw, group)) for group in canvas.groups(samples))
    return canvas.figure("profiles", "Performance profiles", caption, sketches)


def distances(canvas: Canvas, arms: Sequence[str], history: History) -> Figure:
    def constrained(runs: Sequence[Run]) -> list[Run]:
        return [run for run in runs if "update/bound" in run.metrics and run.status != "missing"]

    def draw(env: str, group: list[str], axes: Axes) -> None:
        for arm in group:
            runs = constrained(canvas.results.arms[arm][env])[:MOST_DISTANCE_SEEDS]
            if not runs:
                continue
            steps, shares = np.concatenate([_share_of_radius(run, history) for run in runs], axis=1)
            if not len(steps):
                continue
            ends = window_ends(steps.max(), min(MOST_CURVE_POINTS, max(len(steps) // len(runs), 1)))
            window = np.minimum(np.searchsorted(ends, steps), len(ends) - 1)
            used = np.unique(window)
            low, middle, high = np.transpose([np.quantile(shares[window == w], [0, 0.5, 1]) for w in used])
            canvas.line(axes, arm, ends[used], middle, f"{arm} (largest {shares.max():.3f})")
            canvas.band(axes, arm, ends[used], low, high)
        axes.axhline(1, color=GREY, linewidth=0.8)
        axes.set(ylabel="distance moved / Δ", ylim=(-0.03, max(1.08, axes.get_ylim()[1])))
        steps_axis(axes)

    caption = (
        "Each update's distance, in its own region's measure, over that update's radius Δ: the median and "
        f"the full range over each arm's first seeds, {MOST_DISTANCE_SEEDS} at most. The region ends at 1; "
        "a rejected update moves 0."
    )
    with_region = [arm for arm in arms if constrained(canvas.results.runs_of(arm))]
    return canvas.figure(
        "distance", "Distance moved against Δ", caption, canvas.per_environment(with_region, draw)
    )


def _share_of_radius(run: Run, history: History) -> np.ndarray:
    """`[2, update]`: the steps, and distance over radius."""
    # The built-in regions' distances are logged whichever binds. Any other region's has a name of its own.
    logged = "distance" if "update/distance" in run.metrics else run.settings["constraint"]
    moved, radius = history(run, f"update/{logged}"), history(run, "update/delta")
    steps, in_moved, in_radius = np.intersect1d(moved.steps, radius.steps, return_indices=True)
    return np.array([steps, moved.values[in_moved] / radius.values[in_radius]])
