"""Heat maps and main effects of arms that are every combination of several keys' values."""

from collections.abc import Iterator, Mapping
from dataclasses import astuple
from functools import partial
from itertools import combinations, product

import pandas as pd
import seaborn as sns
from matplotlib import colormaps
from matplotlib.axes import Axes

from trpo_lab.report.canvas import COLOURS, Canvas, Sketch
from trpo_lab.report.document import Cell, Figure, Table
from trpo_lab.results.design import Design
from trpo_lab.results.runs import Score

type Designs = Mapping[str, Design]
"""By the study's arm; a sweep has one, with no name."""

SHADES = colormaps["viridis"].resampled(48)
"""With 50 or more, Matplotlib draws the colour bar as a bitmap."""
MOST_LABELLED_CELLS = 10
MOST_TICKS = 12
TICK_LENGTH = 12
CHARACTER = 0.075
"""Inches."""


def _places(designs: Designs) -> Iterator[tuple[str, Design, str]]:
    for name, design in designs.items():
        for env in design.environments:
            yield f"{name} on {env}" if name else env, design, env


def _ticks(levels: list[str]) -> list[str]:
    """Thinned to fit, and cut in the middle, since long values tend to share their ends."""
    every, half = -(-len(levels) // MOST_TICKS), TICK_LENGTH // 2
    short = [
        level if len(level) <= TICK_LENGTH else f"{level[:half]}…{level[1 - half :]}" for level in levels
    ]
    return [label if at % every == 0 else "" for at, label in enumerate(short)]


def _room(levels: list[str]) -> float:
    return CHARACTER * max(map(len, _ticks(levels)))


def heat_maps(canvas: Canvas, designs: Designs, score: Score) -> Figure:
    quantity = f"{score} {canvas.results.quantity}"

    def draw(rows: list[str], columns: list[str], data: pd.DataFrame, axes: Axes) -> None:
        means = data["mean"].to_numpy(float).reshape(len(rows), len(columns))
        sns.heatmap(
            means,
            ax=axes,
            cmap=SHADES,
            annot=max(means.shape) <= MOST_LABELLED_CELLS,
            fmt=".0f" if data["mean"].abs().max() >= 100 else ".3g",
            annot_kws={"size": 8 if len(columns) < 7 else 6},
            xticklabels=_ticks(columns),
            yticklabels=_ticks(rows),
            cbar_ax=axes.inset_axes((1.03, 0, 0.04, 1)),
        )
        axes.set(xlabel=data.columns[1], ylabel=data.columns[0])
        axes.tick_params("x", labelrotation=90)
        axes.tick_params("y", labelrotation=0)
        axes.grid(False)

    def sketches() -> Iterator[Sketch]:
        for place, design, env in _places(designs):
            for keys in combinations(design.levels, 2):
                rows, columns = (design.levels[key] for key in keys)
                cells = [
                    (*cell, *astuple(design.mean_at(dict(zip(keys, cell, strict=True)), score, env)))
                    for cell in product(rows, columns)
                ]
                data = pd.DataFrame(cells, columns=[*keys, "mean", "low", "high"])
                if data["mean"].notna().any():
                    margins = {"left": 0.42 + _room(rows), "right": 0.75, "below": 0.35 + _room(columns)}
                    yield Sketch(f"{place}: {quantity}", data, partial(draw, rows, columns), **margins)

    caption = (
        f"The mean {quantity} at each pair of values, over the seeds and any other keys. Where the rows do "
        "not rise and fall together, the two keys interact. A blank cell has no score."
    )
    return canvas.figure(f"heat-{score}", f"Heat maps of the {score} score", caption, sketches())


def _marginals(design: Design, key: str, score: Score, env: str) -> pd.DataFrame:
    rows = [(level, *astuple(design.mean_at({key: level}, score, env))) for level in design.levels[key]]
    data = pd.DataFrame(rows, columns=[key, "mean", "low", "high"])
    return data.astype(dict.fromkeys(["mean", "low", "high"], float))


def main_effects(canvas: Canvas, designs: Designs, score: Score) -> Figure:
    quantity = f"{score} {canvas.results.quantity}"

    def draw(limits: pd.DataFrame, data: pd.DataFrame, axes: Axes) -> None:
        sns.scatterplot(data, x=data.index, y="mean", color=COLOURS[0], ax=axes)
        axes.vlines(data.index, data["low"], data["high"], COLOURS[0], linewidth=1)
        axes.set_xticks(data.index, _ticks(list(data.iloc[:, 0])), rotation=90)
        axes.update_datalim([(0, limits.min(axis=None)), (0, limits.max(axis=None))])
        axes.autoscale_view()
        axes.set(xlabel=data.columns[0], ylabel=quantity, xlim=(-0.5, len(data) - 0.5))

    def sketches() -> Iterator[Sketch]:
        for place, design, env in _places(designs):
            frames = {key: _marginals(design, key, score, env) for key in design.levels}
            limits = pd.concat(frame[["mean", "low", "high"]] for frame in frames.values())
            for key, data in frames.items():
                if data["mean"].notna().any():
                    below = 0.35 + _room(design.levels[key])
                    yield Sketch(f"{place}: {key}", data, partial(draw, limits), below=below)

    caption = (
        f"The mean {quantity} at each value of one key, averaged over the other keys, with its 95% interval "
        "across seeds. An environment's panels share a scale, so the key that matters most moves most."
    )
    return canvas.figure("main-effects", "Main effects", caption, sketches())


def main_effects_table(designs: Designs, score: Score) -> Table:
    rows: list[list[Cell]] = [
        [place, key, level, design.mean_at({key: level}, score, env)]
        for place, design, env in _places(designs)
        for key, levels in design.levels.items()
        for level in levels
    ]
    caption = f"The {score} score at each value of a key, averaged over the other keys, with 95% intervals."
    return Table("main-effects", "Main effects", ["Environment", "Key", "Value", "Mean"], rows, caption)
