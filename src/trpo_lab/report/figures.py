"""The figures that every report has."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes

from trpo_lab.report.canvas import COLOURS, GREY, LINE, Canvas, Sketch, stacked, steps_axis, wrapped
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


def learning_curves(canvas: Canvas, arms: Sequence[str]) -> list[Figure]:
    """The first stands beside the answers, with a panel for each environment. The second has further arms."""
    results = canvas.results
    quantity = results.metric.name if results.metric else "training return"

    def curve(arm: str, env: str, ends: np.ndarray) -> pd.DataFrame:
        grid = np.ma.masked_invalid(results.grid(arm, env, ends))
        if not grid.count():
            return pd.DataFrame()
        mean, reach = mean_and_reach(grid)
        columns = {"mean": mean, "low": mean - reach, "high": mean + reach, "seeds": grid.count(axis=0)}
        columns |= {"least": grid.min(axis=0).filled(np.nan), "most": grid.max(axis=0).filled(np.nan)}
        return pd.DataFrame({"arm": arm, "step": ends, **columns}).dropna(subset="mean")

    def frame(env: str, group: list[str]) -> pd.DataFrame:
        runs = [run for arm in group for run in results.arms[arm][env]]
        if not any(run.curve for run in runs):
            return pd.DataFrame()
        ends = _common_grid(runs)
        return stacked(curve(arm, env, ends) for arm in group)

    def draw(data: pd.DataFrame, axes: Axes) -> None:
        labels = {
            str(
                arm
            ): f"{arm} ({f'{seeds.min():,} to ' * (seeds.nunique() > 1)}{counted(seeds.max(), 'seed')})"
            for arm, seeds in data.groupby("arm", sort=False)["seeds"]
        }
        canvas.lines(axes, data, "step", "mean", labels)
        # Few seeds give bands far wider than any return, which would flatten the curves.
        least, most = data["least"].min(), data["most"].max()
        if room := 0.05 * (most - least):
            bottom, top = axes.get_ylim()
            axes.set_ylim(max(bottom, least - room), min(top, most + room))
        axes.set_ylabel(quantity)
        steps_axis(axes)

    diverged = " A diverged run counts at the lowest score from then on." if results.has_floor else ""
    caption = (
        f"The mean {quantity} over seeds, with a 95% interval where there are {MIN_SEEDS} or more. A curve "
        f"counts from its first point to its last, so the seeds can vary along a line.{diverged}"
    )
    first, rest = arms[: len(COLOURS)], arms[len(COLOURS) :]
    return [
        canvas.figure(slug, title, caption, canvas.per_environment(group, frame, draw))
        for slug, title, group in (("curves", "Learning curves", first), ("more-curves", "More curves", rest))
    ]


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

    def frame(env: str, group: list[str]) -> pd.DataFrame:
        rows = []
        for arm in group:
            by_seed, mean = samples[arm].get(env, {}), astuple(mean_on(samples[arm], env))
            runs = [run for run in results.arms[arm][env] if run.seed in by_seed]
            rows += [(arm, str(run.seed), run.status, by_seed[run.seed], *mean) for run in runs]
        return pd.DataFrame(rows, columns=["arm", "seed", "status", "value", "mean", "low", "high"])

    def draw(data: pd.DataFrame, axes: Axes) -> None:
        means, beside = data.drop_duplicates("arm").reset_index(), axes.get_yaxis_transform()
        rows = {arm: row for row, arm in enumerate(means["arm"])}
        kinds = data.sort_values("value", kind="stable").groupby(["arm", "status"])
        dots = stacked(kind[:: len(kind) // MOST_DOTS + 1] for _, kind in kinds)
        # stripplot would jitter with the global generator, and no two reports would have the same bytes.
        heights = dots["arm"].map(rows) + np.random.default_rng(0).uniform(-0.07, 0.07, len(dots))
        sns.scatterplot(
            dots,
            x="value",
            y=heights,
            hue="arm",
            style="status",
            palette={arm: canvas.colour(arm) for arm in rows},
            markers={"finished": "o", "diverged": "X"},
            legend=False,
            alpha=0.6,
            linewidth=0,
            s=24,
            ax=axes,
        )
        low, high = (means[end].astype(float) for end in ("low", "high"))
        axes.hlines(means.index + 0.2, low, high, "black", linewidth=1.2)
        axes.plot(means["mean"], means.index + 0.2, "D", color="black", markersize=4)
        for arm, row in rows.items():
            axes.text(0, row - 0.16, wrapped(arm), transform=beside, va="bottom")
        axes.set(ylim=(len(rows) - 0.62, -0.62), yticks=[], xlabel=axis, ylabel="")
        axes.spines["left"].set_visible(False)

    def sketch(env: str, group: list[str]) -> Sketch:
        lines = max(wrapped(arm).count("\n") + 1 for arm in group)
        return Sketch(env, frame(env, group), draw, height=len(group) * (0.15 + 2 * LINE * lines))

    caption = "A dot is a run and a cross a diverged run. Under them: the mean and its 95% interval."
    if any(len(runs) >= MOST_DOTS for arm in arms for runs in results.arms[arm].values()):
        caption += f" Dots are thinned evenly to at most {MOST_DOTS} an arm."
    sketches = (sketch(env, group) for env, group in canvas.by_environment(arms))
    return canvas.figure(slug, title, caption, sketches)


def profiles(canvas: Canvas, arms: Sequence[str], score: Score) -> Figure:
    results = canvas.results
    samples = {arm: sample for arm in arms if len(sample := results.scores(arm, score)) > 1}

    def frame(group: list[str]) -> pd.DataFrame:
        scores = [value for arm in group for by_seed in samples[arm].values() for value in by_seed.values()]
        room = 0.02 * np.ptp(scores) or 0.02
        thresholds = np.linspace(min(scores) - room, max(scores) + room, 200)
        return stacked(
            pd.DataFrame(
                {"arm": arm, "score": thresholds, "share": performance_profile(samples[arm], thresholds)}
            )
            for arm in group
        )

    def draw(data: pd.DataFrame, axes: Axes) -> None:
        canvas.lines(axes, data, "score", "share")
        axes.set(xlabel=results.unit(score), ylabel="share of runs above it", ylim=(-0.03, 1.03))

    caption = "The share of runs that score above each threshold, with every environment weighted alike."
    sketches = (Sketch("All environments", frame(group), draw) for group in canvas.groups(samples))
    return canvas.figure("profiles", "Performance profiles", caption, sketches)


def distances(canvas: Canvas, arms: Sequence[str], history: History) -> Figure:
    def quantiles(arm: str, env: str) -> pd.DataFrame:
        runs = canvas.results.arms[arm][env]
        runs = [run for run in runs if "update/bound" in run.metrics and run.status != "missing"]
        moves = [_share_of_radius(run, history) for run in runs[:MOST_DISTANCE_SEEDS]]
        if not any(move.size for move in moves):
            return pd.DataFrame()
        steps, shares = np.concatenate(moves, axis=1)
        ends = window_ends(steps.max(), min(MOST_CURVE_POINTS, max(len(steps) // len(moves), 1)))
        window = ends[np.minimum(np.searchsorted(ends, steps), len(ends) - 1)]
        found = pd.Series(shares).groupby(window).agg(median="median", low="min", high="max")
        return found.reset_index(names="step").assign(arm=arm)[["arm", "step", *found.columns]]

    def draw(data: pd.DataFrame, axes: Axes) -> None:
        largest = data.groupby("arm", sort=False)["high"].max()
        labels = {str(arm): f"{arm} (longest step {share:.3f} Δ)" for arm, share in largest.items()}
        canvas.lines(axes, data, "step", "median", labels)
        axes.axhline(1, color=GREY, linewidth=0.8)
        axes.set(ylabel="distance moved / Δ", ylim=(-0.03, max(1.08, axes.get_ylim()[1])))
        steps_axis(axes)

    caption = (
        "Δ is the radius of the trust region: how far one update may move the policy. This is each update's "
        "distance, in its own region's measure, over its Δ: the median and the full range over each arm's "
        f"first seeds, {MOST_DISTANCE_SEEDS} at most. The region ends at 1; a rejected update moves 0."
    )
    sketches = canvas.per_environment(
        arms, lambda env, group: stacked(quantiles(arm, env) for arm in group), draw
    )
    return canvas.figure("distance", "Distance moved against Δ", caption, sketches)


def _share_of_radius(run: Run, history: History) -> np.ndarray:
    """`[2, update]`: the steps, and distance over radius."""
    # The built-in regions' distances are logged whichever binds. Any other region's has a name of its own.
    logged = "distance" if "update/distance" in run.metrics else run.settings["constraint"]
    moved, radius = history(run, f"update/{logged}"), history(run, "update/delta")
    steps, in_moved, in_radius = np.intersect1d(moved.steps, radius.steps, return_indices=True)
    return np.array([steps, moved.values[in_moved] / radius.values[in_radius]])
