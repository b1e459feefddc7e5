"""The trials of a sweeper that chooses settings as their scores come in, as Optuna's does."""

from collections.abc import Iterator

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes

from trpo_lab.report.canvas import Canvas, Sketch, log_axis
from trpo_lab.report.document import Cell, Figure, Table
from trpo_lab.report.summary import mean_on
from trpo_lab.results.runs import Results, Score
from trpo_lab.wording import one_line, typed_value

NO_VERDICT = (
    "The sweeper chose these settings by their scores on these very seeds, so no test applies, and the best "
    "score is likely too high. Fresh seeds measure the best trial fairly."
)
LOG_RATIO = 30


def trials_table(results: Results, score: Score) -> Table:
    rows: list[list[Cell]] = [
        [trial, arm, env, mean_on(results.returns(arm, score), env)]
        for trial, arm in results.trials.items()
        for env in results.arms[arm]
    ]
    header = ["Trial", "Arm", "Environment", f"{score.capitalize()} {results.quantity}"]
    return Table("trials", "Trials", header, rows, "In the sweeper's order, with 95% intervals across seeds.")


def scores_by_key(canvas: Canvas, score: Score) -> Figure:
    results = canvas.results

    def draw(data: pd.DataFrame, axes: Axes) -> None:
        key = data.columns[1]
        sns.scatterplot(data, x=key, y="mean", hue="trial", palette="crest", legend=False, ax=axes)
        if pd.api.types.is_numeric_dtype(data[key]) and 0 < LOG_RATIO * data[key].min() < data[key].max():
            log_axis(axes)
        axes.set_ylabel(f"{score} {results.quantity}")

    def sketches() -> Iterator[Sketch]:
        for env in results.scales:
            trials = {trial: arm for trial, arm in results.trials.items() if env in results.arms[arm]}
            means = [mean_on(results.returns(arm, score), env).estimate for arm in trials.values()]
            factors = [results.arms[arm][env][0].factors for arm in trials.values()]
            for key in factors[0] if any(mean is not None for mean in means) else ():
                values = [each[key] for each in factors]
                if not all(type(value) in (int, float) for value in values):
                    values = [one_line(typed_value(value)) for value in values]
                yield Sketch(
                    f"{env}: {key}", pd.DataFrame({"trial": [*trials], key: values, "mean": means}), draw
                )

    caption = "A dot is a trial's mean over its seeds. Later trials are darker."
    return canvas.figure("trials", "Score against each searched key", caption, sketches())
