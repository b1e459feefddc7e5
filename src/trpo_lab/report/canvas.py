"""What all charts share: size, colours, legend and saving.

Margins are fixed in inches, since Matplotlib's automatic layout draws each chart twice.
"""

import io
import re
import textwrap
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Chart
from matplotlib.ticker import MaxNLocator

from trpo_lab.report.document import Figure, Panel
from trpo_lab.results.runs import Results

# Okabe and Ito's palette; its yellow is darkened to show on white.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#8C8200"]
DASHES = ["-", "--", "-.", ":"]
GREY = "#666666"
MOST_PANELS = 12

WIDTH, PLOT_HEIGHT, LINE = 4.2, 2.2, 0.185
LEFT, RIGHT, AXIS_LABEL = 0.68, 0.18, 0.5
LINE_LENGTH, MOST_LINES = 44, 3
LONE_ZOOM = 1.45
"""A lone panel is shown larger rather than drawn wider, so that its text stays legible on a phone."""
STYLE: dict[Any, Any] = {
    "font.size": 9.5,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "text.parse_math": False,
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "trpo-lab",
    "pdf.fonttype": 42,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#E6E6E6",
    "lines.linewidth": 1.6,
}
NO_DATE = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


def wrapped(text: str) -> str:
    return "\n".join(textwrap.wrap(text, LINE_LENGTH, max_lines=MOST_LINES, placeholder="…"))


def step_label(step: float, _position: object = None) -> str:
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(step) >= size:
            return f"{step / size:g}{suffix}"
    return f"{step:g}"


def steps_axis(axes: Axes) -> None:
    axes.set_xlabel("environment steps")
    axes.set_xlim(left=0)
    axes.xaxis.set_major_formatter(step_label)


def _zoomed(svg: bytes, zoom: float) -> bytes:
    """Scale the root's width and height. Its viewBox takes the drawing along."""
    return re.sub(rb'(?<==")[\d.]+(?=pt")', lambda size: b"%g" % (zoom * float(size[0])), svg, count=2)


@dataclass(frozen=True)
class Sketch:
    """A panel that is yet to be drawn."""

    title: str
    draw: Callable[[Axes], None]
    height: float = PLOT_HEIGHT


class Canvas:
    def __init__(self, results: Results, formats: Sequence[str]) -> None:
        self.results = results
        self.formats = formats
        methods = {
            method: index for index, method in enumerate(dict.fromkeys(r.method for r in results.runs))
        }
        self._place = {run.arm: methods[run.method] for run in results.runs} | methods

    def colour(self, arm: str) -> str:
        return COLOURS[self._place[arm] % len(COLOURS)]

    def line(self, axes: Axes, arm: str, x: np.ndarray, y: np.ndarray, label: str, **style: Any) -> None:
        """Dashes tell the arms apart in print, and where one line hides another."""
        style.setdefault("linestyle", DASHES[self._place[arm] % len(DASHES)])
        if np.isfinite(y).sum() < 2:
            style.setdefault("marker", "o")
        axes.plot(x, y, color=self.colour(arm), label=f" {label}", **style)  # "_name" would be left out.

    def band(self, axes: Axes, arm: str, x: np.ndarray, low: np.ndarray, high: np.ndarray) -> None:
        axes.fill_between(x, low, high, color=self.colour(arm), alpha=0.12, linewidth=0)

    def groups(self, arms: Iterable[str]) -> list[list[str]]:
        """Arms that can share a panel, as no two of them share a colour."""
        groups: dict[int, list[str]] = {}
        for arm in arms:
            groups.setdefault(self._place[arm] // len(COLOURS), []).append(arm)
        return list(groups.values())

    def by_environment(self, arms: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
        for env in self.results.scales:
            for group in self.groups(arm for arm in arms if env in self.results.arms[arm]):
                yield env, group

    def per_environment(self, arms: Sequence[str], draw: Callable[..., None]) -> Iterator[Sketch]:
        return (Sketch(env, partial(draw, env, group)) for env, group in self.by_environment(arms))

    def figure(self, slug: str, title: str, caption: str, sketches: Iterable[Sketch]) -> Figure:
        chosen = list(islice(sketches, MOST_PANELS + 1))
        if len(chosen) > MOST_PANELS:
            caption += f" Only the first {MOST_PANELS} panels are drawn; the tables hold every result."
        zoom = LONE_ZOOM if len(chosen) == 1 else 1
        # From the defaults, so that neither a matplotlibrc nor a notebook's theme changes the bytes.
        with matplotlib.style.context(STYLE, after_reset=True), warnings.catch_warnings():
            # An SVG's text is set by the browser, in fonts that Matplotlib does not know of.
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
            panels = [self._panel(sketch, zoom) for sketch in chosen[:MOST_PANELS]]
        return Figure(slug, title, caption, panels)

    def _panel(self, sketch: Sketch, zoom: float) -> Panel:
        chart = Chart()
        axes = chart.add_axes((0, 0, 1, 1))
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
        sketch.draw(axes)
        handles, labels = axes.get_legend_handles_labels()
        labels, title = [wrapped(label.strip()) for label in labels], wrapped(sketch.title)
        below = AXIS_LABEL + LINE * sum(label.count("\n") + 1 for label in labels) + 0.08
        height = below + sketch.height + LINE * (title.count("\n") + 1) + 0.16
        left = LEFT if axes.get_ylabel() else 2 * RIGHT
        chart.set_size_inches(WIDTH, height)
        axes.set_position((left / WIDTH, below / height, 1 - (left + RIGHT) / WIDTH, sketch.height / height))
        chart.text(0.5, 1 - 0.06 / height, title, ha="center", va="top", weight="bold")
        if labels:
            chart.legend(
                handles, labels, loc="lower left", frameon=False, labelspacing=0.35, handlelength=2.4
            )
        files = {}
        for kind in self.formats:
            buffer = io.BytesIO()
            chart.savefig(buffer, format=kind, metadata=NO_DATE[kind])
            files[kind] = buffer.getvalue()
        return Panel(sketch.title, files | {"svg": _zoomed(files["svg"], zoom)})
