"""The final return over two settings, from the latest sweep of an experiment.

    python src/run.py -m variant=clip lr=0.0003,0.003,0.03 delta=0.002,0.02,0.2
    python analysis/heat_map.py trpo-lab lr delta

Copy this file to slice a grid in another way. It describes; the sweep's report tests the keys' effects.
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import seaborn as sns

import trpo_lab

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("experiment")
parser.add_argument("keys", nargs=2, help="the settings along the rows and the columns")
parser.add_argument("--out", type=Path, default=Path("multirun/heat_map.svg"))
arguments = parser.parse_args()

frame = trpo_lab.load(arguments.experiment, sweep="latest")
if absent := set(arguments.keys) - set(frame):
    parser.error(f"no run has the setting {min(absent)}")

# A run's last row holds its evaluation. A diverged run has none, and scores as the floor.
runs = frame.groupby(["arm", "env", "seed"]).tail(1)
print(runs["status"].value_counts().to_string(header=False))
runs = runs.assign(final=runs["eval_return"].mask(runs["status"] == "diverged", runs["floor"]))
means = runs.pivot_table("final", index=["env", arguments.keys[0]], columns=arguments.keys[1])
print(means.round(1).to_string())

envs = means.index.unique("env")
figure, panels = plt.subplots(ncols=len(envs), figsize=(5 * len(envs), 4), squeeze=False, layout="tight")
for env, axes in zip(envs, panels.flat, strict=True):
    sns.heatmap(means.loc[env], annot=True, fmt=".0f", cmap="viridis", ax=axes).set_title(env)
arguments.out.parent.mkdir(parents=True, exist_ok=True)
figure.savefig(arguments.out)
print(f"Figure: {arguments.out}")
