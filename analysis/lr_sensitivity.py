"""Score against learning rate, from a study's runs.

    python src/run.py study=lr_sensitivity
    python analysis/lr_sensitivity.py

Copy this file to look at a grid in another way. It describes; the study's report holds the verdicts.
"""

import argparse
from pathlib import Path

import pandas as pd
import seaborn as sns

import trpo_lab

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("experiment", nargs="?", default="lr_sensitivity")
parser.add_argument("--out", type=Path, default=Path("multirun/lr_sensitivity.svg"))
arguments = parser.parse_args()

frame = trpo_lab.load(arguments.experiment, sweep="latest")
if "point" not in frame:
    parser.error(f"no arm of {arguments.experiment} varies a setting")

# The seed is the unit: keep each run's last row, which holds its evaluation.
frame["point"] = pd.to_numeric(frame["point"], errors="coerce")  # an arm that varies two settings has pairs
runs = frame.dropna(subset="point").groupby(["arm", "env", "seed"]).tail(1)
print(runs["status"].value_counts().to_string(header=False))
runs = runs[runs["status"] != "missing"]
final = runs["eval_return"].where(runs["status"] != "diverged", runs["floor"])
runs = runs.assign(score=(final - runs["floor"]) / (runs["reference"] - runs["floor"]))
if runs["score"].isna().any():
    parser.error("an environment has no floor and reference: run the study with env.floor and env.reference")

means = runs.pivot_table("score", index=["env", "method"], columns="point")
print(means.rename(columns="{:.3g}".format).round(3).to_string())

sns.set_theme(style="ticks", palette="colorblind", rc={"text.parse_math": False})
figure = sns.relplot(
    runs, kind="line", x="point", y="score", hue="method", col="env", marker="o", errorbar="sd"
)
figure.set(xscale="log", xlabel="point of the grid", ylabel="normalised final score, mean ± SD")
for axes in figure.axes.flat:
    axes.xaxis.set_major_formatter("{x:g}")
arguments.out.parent.mkdir(parents=True, exist_ok=True)
figure.savefig(arguments.out)
print(f"Figure: {arguments.out}")
