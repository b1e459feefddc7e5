"""The error that commands show as a plain message, with no traceback."""

import difflib
from collections.abc import Iterable


class UserError(Exception):
    """Something that the user can put right. The message names the cause and, if known, the remedy."""


class SweepFailed(UserError):
    """The input was good, but some of the work could not be done."""


def nearest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the valid choice most like `word`."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    matches = difflib.get_close_matches(word.lower(), by_lower_case, n=1, cutoff=0)
    return f"Did you mean '{by_lower_case[matches[0]]}'?" if matches else ""
