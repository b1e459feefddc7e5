"""What all charts share: size, colours, legend and saving.

Margins are fixed in inches, since Matplotlib's automatic layout draws each chart twice.
"""

import io
import re
import textwrap
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import matplotlib.style
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Chart
from matplotlib.ticker import MaxNLocator, NullLocator

from trpo_lab.report.document import Figure, Panel
from trpo_lab.report.escaping import spreadsheet
from trpo_lab.results.runs import Results

# Okabe and Ito's palette; its yellow is darkened to show on white.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#8C8200"]
DASHES: list[tuple[float, ...]] = [(), (3.7, 1.6), (6.4, 1.6, 1, 1.6), (1, 1.65)]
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

type Draw = Callable[[pd.DataFrame, Axes], None]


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


def log_axis(axes: Axes) -> None:
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_locator(NullLocator())


def stacked(frames: Iterable[pd.DataFrame]) -> pd.DataFrame:
    filled = [frame for frame in frames if len(frame)]
    return pd.concat(filled, ignore_index=True) if filled else pd.DataFrame()


def _as_csv(data: pd.DataFrame) -> bytes:
    texts = {name: data[name].map(spreadsheet) for name in data if pd.api.types.is_string_dtype(data[name])}
    safe = data.assign(**texts).rename(columns=spreadsheet)
    return str(safe.to_csv(index=False, lineterminator="\n")).encode("utf-8-sig")


def _zoomed(svg: bytes, zoom: float) -> bytes:
    """Scale the root's width and height. Its viewBox takes the drawing along."""
    return re.sub(rb'(?<==")[\d.]+(?=pt")', lambda size: b"%g" % (zoom * float(size[0])), svg, count=2)


@dataclass(frozen=True)
class Sketch:
    """A panel that is yet to be drawn. It is drawn from `data`, which is also its CSV file."""

    title: str
    data: pd.DataFrame
    draw: Draw
    height: float = PLOT_HEIGHT
    left: float = LEFT
    right: float = RIGHT
    below: float = AXIS_LABEL


class Canvas:
    def __init__(self, results: Results, formats: Sequence[str], first: Sequence[str] = ()) -> None:
        """The arms in `first` get the first colours."""
        self.results = results
        self.formats = formats
        ordered = dict.fromkeys(run.method for run in [*results.runs_of(*first), *results.runs])
        methods = {method: index for index, method in enumerate(ordered)}
        self._place = {run.arm: methods[run.method] for run in results.runs} | methods

    def colour(self, arm: str) -> str:
        return COLOURS[self._place[arm] % len(COLOURS)]

    def lines(
        self,
        axes: Axes,
        data: pd.DataFrame,
        x: str,
        y: str,
        labels: Mapping[str, str] | None = None,
        by: str = "arm",
        bands: bool = True,
        **style: Any,
    ) -> None:
        """A line for each value of `by`, in its arm's colour, with a band from `low` to `high`.

        Dashes tell the lines apart in print, and where one hides another.
        """
        groups = {str(name): rows for name, rows in data.groupby(by, sort=False)}
        colours = {name: self.colour(rows["arm"].iloc[0]) for name, rows in groups.items()}
        places = {name: self._place[name] if by == "arm" else at for at, name in enumerate(groups)}
        dashes = {name: DASHES[place % len(DASHES)] for name, place in places.items()}
        if min(rows[y].count() for rows in groups.values()) < 2:
            style.setdefault("marker", "o")
        style["markeredgewidth"] = 0
        looks = {"hue": by, "style": by, "palette": colours, "dashes": dashes, **style}
        sns.lineplot(data, x=x, y=y, estimator=None, legend=False, ax=axes, **looks)
        for name, rows in groups.items():
            label = f" {labels[name] if labels else name}"  # "_name" would be left out.
            axes.plot([], [], color=colours[name], dashes=dashes[name], label=label, **style)
            if bands and "low" in rows:
                axes.fill_between(rows[x], rows["low"], rows["high"], color=colours[name], alpha=0.12, lw=0)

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

    def per_environment(
        self, arms: Sequence[str], frame: Callable[[str, list[str]], pd.DataFrame], draw: Draw
    ) -> Iterator[Sketch]:
        return (Sketch(env, frame(env, group), draw) for env, group in self.by_environment(arms))

    def figure(self, slug: str, title: str, caption: str, sketches: Iterable[Sketch]) -> Figure:
        chosen = list(islice((sketch for sketch in sketches if len(sketch.data)), MOST_PANELS + 1))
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
        sketch.draw(sketch.data, axes)
        handles, labels = axes.get_legend_handles_labels()
        labels, title = [wrapped(label.strip()) for label in labels], wrapped(sketch.title)
        below = sketch.below + LINE * sum(label.count("\n") + 1 for label in labels) + 0.08
        height = below + sketch.height + LINE * (title.count("\n") + 1) + 0.16
        left = sketch.left if axes.get_ylabel() else 2 * RIGHT
        chart.set_size_inches(WIDTH, height)
        width = WIDTH - left - sketch.right
        axes.set_position((left / WIDTH, below / height, width / WIDTH, sketch.height / height))
        chart.text(0.5, 1 - 0.06 / height, title, ha="center", va="top", weight="bold")
        if labels:
            chart.legend(
                handles, labels, loc="lower left", frameon=False, labelspacing=0.35, handlelength=2.4
            )
        files = {"csv": _as_csv(sketch.data)}
        for kind in self.formats:
            buffer = io.BytesIO()
            chart.savefig(buffer, format=kind, metadata=NO_DATE[kind])
            files[kind] = buffer.getvalue()
        return Panel(sketch.title, files | {"svg": _zoomed(files["svg"], zoom)})
