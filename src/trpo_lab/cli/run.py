"""`trpo-lab run`: Hydra's own command line, with its errors put plainly."""

import os
import re
import shlex
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import hydra
import yaml
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf.errors import OmegaConfBaseException

from trpo_lab.cli.composer import unknown_choice
from trpo_lab.cli.sweeping import COMMAND, Command, task
from trpo_lab.errors import UserError
from trpo_lab.spec.resolve import unknown_key
from trpo_lab.tracking.identity import PACKAGE
from trpo_lab.tracking.records import SweepRecord

# In a wheel the configs are inside the package; in a checkout, beside src/.
CONF = PACKAGE / "conf" if (PACKAGE / "conf").is_dir() else PACKAGE.parents[1] / "conf"

# Which keys these hold depends on each job's choices, so the planner checks them and Hydra must not.
_OPEN_SECTIONS = re.compile(r"(variant|solver|constraint|schedule|probe|study)\.[^=]*=|env\.kwargs[.=]")


def run(arguments: Sequence[str]) -> list[SweepRecord]:
    command = Command(shlex.join(["trpo-lab", "run", *arguments]))
    COMMAND.set(command)
    loosened = [f"++{each}" if _OPEN_SECTIONS.match(each) else each for each in arguments]
    with _as_hydras_command_line(loosened):
        try:
            hydra.main(config_path=str(CONF), config_name="config", version_base="1.3")(task)()
        except (HydraException, OmegaConfBaseException, yaml.YAMLError) as error:
            raise _plainly(error) from None
        except ValueError as error:
            if "Config group override" not in str(error):
                raise
            raise UserError(f"{error}. A group takes the name of one of its files.") from None
    return command.records


@contextmanager
def _as_hydras_command_line(arguments: list[str]) -> Iterator[None]:
    """Hydra reads `sys.argv`, and lets an error through only if HYDRA_FULL_ERROR is set."""
    argv, full_error = sys.argv, os.environ.get("HYDRA_FULL_ERROR")
    sys.argv, os.environ["HYDRA_FULL_ERROR"] = ["trpo-lab run", *arguments], "1"
    try:
        yield
    finally:
        sys.argv = argv
        if full_error is None:
            del os.environ["HYDRA_FULL_ERROR"]
        else:
            os.environ["HYDRA_FULL_ERROR"] = full_error


def _plainly(error: Exception) -> UserError:
    message = str(error) or str(error.__cause__)
    if isinstance(error, MissingConfigException) and error.options and error.missing_cfg_file:
        missing = Path(error.missing_cfg_file)
        return unknown_choice(str(missing.parent), missing.name, list(error.options))
    if isinstance(error, OverrideParseException):
        return UserError(
            f"'{error.override}' cannot be read. Write key=value, and quote a value with odd characters."
        )
    if found := re.match(r"Could not override '(.*?)'", message):
        return unknown_key(found[1])
    return UserError(" ".join(line.strip() for line in message.strip().splitlines()[:4]))
