"""`python src/run.py ...` is `trpo-lab run ...`."""

import sys

from trpo_lab.cli.main import main

if __name__ == "__main__":
    main(["run", *sys.argv[1:]])
