"""Ask a new question of runs that exist: which arms beat a baseline, on each environment and over all?

    python src/run.py -m variant=trpo,clip,penalty
    python analysis/claims.py trpo-lab variant=trpo

Copy this file and change the question. Each verdict here stands alone; a report says which hold together.
"""

import argparse
from pathlib import Path

import pandas as pd
import seaborn as sns

import trpo_lab

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("experiment", nargs="?", help="default: the last one used")
parser.add_argument("baseline", nargs="?", help="default: the first arm")
parser.add_argument("--score", choices=["final", "mean"], default="final")
parser.add_argument("--by", choices=["mean", "rank"], help="default: the mean, if it has a scale")
parser.add_argument("--out", type=Path, default=Path("multirun/claims.svg"))
arguments = parser.parse_args()

frame = trpo_lab.load(arguments.experiment, sweep="latest")
baseline = arguments.baseline or frame["arm"].iloc[0]
rivals = [arm for arm in frame["arm"].unique() if arm != baseline]

rows = []
for arm in rivals:
    verdict = trpo_lab.compare(frame, arm, baseline, score=arguments.score, by=arguments.by)
    print(verdict, end="\n\n")
    parts = verdict.environments | ({"pooled": verdict} if len(verdict.environments) != 1 else {})
    rows += [[verdict.name, env, p.by, p.verdict, p.estimate, p.low, p.high] for env, p in parts.items()]
verdicts = pd.DataFrame(rows, columns=["claim", "env", "by", "verdict", "estimate", "low", "high"])
print(verdicts.round(3).to_string(index=False) if len(verdicts) else "One arm: there is nothing to compare.")

# A line for each seed, since steps can differ between runs and an average would hide a collapse.
sns.set_theme(style="ticks", palette="colorblind", rc={"text.parse_math": False})
figure = sns.relplot(
    frame,
    kind="line",
    x="step",
    y="return",
    hue="arm",
    col="env",
    units="seed",
    estimator=None,
    alpha=0.6,
    linewidth=0.8,
    facet_kws={"sharex": False, "sharey": False},
)
arguments.out.parent.mkdir(parents=True, exist_ok=True)
figure.savefig(arguments.out)
print(f"Figure: {arguments.out}")
