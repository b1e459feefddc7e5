"""Trains runs drawn at random from the findings again, and compares their digests.

python scripts/findings/verify.py [NAME ...] [--runs N] [--seed SEED]
"""

import argparse
import json
import os
import secrets
from pathlib import Path

import numpy as np
import torch
from ledger import MADE_WITH, RUNS, read_runs, read_spec
from publish import FINDINGS

from trpo_lab.execution.reproduce import changes, retrain
from trpo_lab.tracking.run_folder import digest, repeatable_points


def use_blas_kernels_of(hardware: dict[str, str]) -> None:
    """In the workers, if this processor has the instructions of the one that trained the runs."""
    library, _, kernels = hardware["blas_kernels"].partition(" ")
    if library == "openblas" and hardware["torch_kernels"] == torch.backends.cpu.get_cpu_capability():
        os.environ["OPENBLAS_CORETYPE"] = kernels


def repeats(folder: Path, line: int, seed: int, recorded: str) -> tuple[bool, str]:
    hardware = json.loads((folder / MADE_WITH).read_bytes())["hardware"]
    use_blas_kernels_of(hardware)
    again = retrain(read_spec(folder, line, seed), [])
    found = digest(repeatable_points(again.records))
    if found == recorded:
        return True, f"{found}, as recorded"
    causes = changes("hardware", hardware, again.hardware)
    return False, "\n".join([f"{found}, but {recorded} was recorded", *causes])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help="by default, every finding")
    parser.add_argument("--runs", type=int, default=1, help="drawn from each finding")
    parser.add_argument("--seed", type=int, default=secrets.randbits(32), help="of the draw")
    parser.add_argument("--findings", type=Path, default=FINDINGS)
    options = parser.parse_args()
    published = [str(path.parent.relative_to(options.findings)) for path in options.findings.rglob(RUNS)]
    if unknown := set(options.names) - set(published):
        parser.error(f"no finding {min(unknown)}; choose from {', '.join(sorted(published))}")
    outcomes, rng = [], np.random.default_rng(options.seed)
    for name in options.names or sorted(published):
        runs = read_runs(options.findings / name)
        for run in runs.sample(min(options.runs, len(runs)), random_state=rng).itertuples():
            same, text = repeats(options.findings / name, run.settings, run.seed, run.digest)
            print(f"{name}: {run.arm} on {run.env}, seed {run.seed}: {text}", flush=True)
            outcomes.append(same)
    print(f"{sum(outcomes)} of {len(outcomes)} runs gave their digests (--seed {options.seed}).")
    raise SystemExit(0 if outcomes and all(outcomes) else 1)


if __name__ == "__main__":
    main()
