"""A chart exported from Weights & Biases: the x axis, then `LINE - TAG` with its `__MIN` and `__MAX`."""

from collections.abc import Callable
from functools import partial

from trpo_lab.results.readers.log import Log, Points
from trpo_lab.results.readers.names import NAMES, plain, sounds_like_return
from trpo_lab.results.readers.progress import column_points
from trpo_lab.results.readers.request import Request, UnrecognisedError, columns_option
from trpo_lab.results.readers.sheet import Row, Sheet
from trpo_lab.results.readers.tags import is_return

_BOUNDS = ("__min", "__max")
GROUPED = (
    "A line of a grouped W&B chart is the mean of its runs, and counts here as one run. For intervals and "
    "verdicts, export the chart without grouping."
)


def recognises(header: Row) -> bool:
    return any(" - " in name and name.lower().endswith(_BOUNDS) for name in header)


def read(sheet: Sheet, request: Request) -> list[Log]:
    axes = [name for name in sheet.names if " - " not in name]
    step = sheet.column(request.columns.get("step", ""), *NAMES["step"])
    if not step:
        raise UnrecognisedError(
            f"The x axis of the W&B chart {sheet.path} is not known to count steps. If it does, pass "
            f"{columns_option({'step': axes[0] if axes else 'COL'})}."
        )
    lines: dict[str, dict[str, Callable[[], Points]]] = {}
    for column in sheet.names:
        line, _, tag = column.rpartition(" - ")
        if line and not tag.lower().endswith(_BOUNDS) and plain(tag) != "_step":
            lines.setdefault(line, {})[tag] = partial(column_points, sheet, step, column, request)
    # Whoever exports a chart of one return has chosen that return.
    tags = {tag for series in lines.values() for tag in series}
    is_chosen = len(tags) == 1 and sounds_like_return(min(tags)) and not is_return(min(tags))
    return [
        Log(
            "W&B chart",
            [sheet.path],
            sheet.path.parent / _name(line),
            series,
            chosen=min(tags) if is_chosen else None,
            warning=GROUPED if ": " in line else None,
        )
        for line, series in lines.items()
    ]


def _name(line: str) -> str:
    """A group is written `algo: trpo, lr: 0.1`. With one key, the value is name enough."""
    name = line.partition(": ")[2] if line.count(": ") == 1 else line.replace(": ", "=").replace(", ", " ")
    return name.replace("/", "_")
