"""The `trpo-lab` command."""

import atexit
import errno
import gc
import sys
from collections.abc import Sequence

from trpo_lab.cli.lean_imports import skip_seaborns_extras
from trpo_lab.cli.stopping import stopping_on_signals
from trpo_lab.errors import SweepFailed, UserError
from trpo_lab.tracking.secrets import redact

_RESUME = "Finished work is kept, and the same command goes on from there."


def main(arguments: Sequence[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    # Imports and logging make millions of objects, and little of it is garbage.
    gc.set_threshold(100_000, 20, 100)
    atexit.register(gc.freeze)
    skip_seaborns_extras()
    try:
        with stopping_on_signals():
            if arguments[:1] == ["run"]:
                _run(arguments[1:])
            else:
                from trpo_lab.cli.commands import app

                app(arguments, prog_name="trpo-lab")
    except UserError as error:
        _exit(str(error), 1 if isinstance(error, SweepFailed) else 2)
    except KeyboardInterrupt:
        _exit(f"Stopped. {_RESUME}", 130)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            _exit(f"The disk is full ({error.strerror}). Free some space. {_RESUME}", 1)
        if error.filename is None:
            raise
        _exit(f"{error.filename}: {error.strerror}.", 1)


def _run(arguments: Sequence[str]) -> None:
    """Its flags are Hydra's."""
    from trpo_lab.execution.worker_process import early_worker

    with early_worker():
        from trpo_lab.cli.run import run

        run(arguments)


def _exit(message: str, code: int) -> None:
    print(redact(message), file=sys.stderr)
    sys.exit(code)
