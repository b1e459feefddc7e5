"""Ctrl-C and SIGTERM end a command, whatever code they arrive in."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_REPEAT_SECONDS = 0.2


@contextmanager
def stopping_on_signals() -> Iterator[None]:
    """Either signal leaves the block as a KeyboardInterrupt.

    A library can lose one: OmegaConf raises another error as it unwinds, and Hydra passes over that. So it is
    raised again and again, except while it is being cleaned up after.
    """
    is_asked = False

    def stop(*_: object) -> None:
        nonlocal is_asked
        is_asked = True
        signal.signal(signal.SIGALRM, _insist)
        signal.setitimer(signal.ITIMER_REAL, _REPEAT_SECONDS, _REPEAT_SECONDS)
        raise KeyboardInterrupt

    signal.signal(signal.SIGTERM, stop)
    if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:  # as it is in a shell's background job
        signal.signal(signal.SIGINT, stop)
    try:
        yield
    finally:
        if is_asked:
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise KeyboardInterrupt


def _insist(*_: object) -> None:
    error = sys.exception()
    while error is not None and not isinstance(error, KeyboardInterrupt):
        error = error.__context__
    if error is None:
        raise KeyboardInterrupt
