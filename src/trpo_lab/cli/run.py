"""`trpo-lab run`: Hydra's own command line, with its errors put plainly."""

import argparse
import os
import re
import shlex
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path

import hydra
import yaml
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf import DictConfig
from omegaconf.errors import OmegaConfBaseException

from trpo_lab.cli.composer import OFF_BY_DEFAULT, unknown_choice
from trpo_lab.cli.concealment import concealed_argument
from trpo_lab.cli.config_files import checking_config_files
from trpo_lab.cli.invocation import COMMAND, Command
from trpo_lab.config.limits import MAX_NESTING
from trpo_lab.config.paths import CONF
from trpo_lab.config.resolve import GROUPS, unknown_key
from trpo_lab.errors import SweepFailed, UserError
from trpo_lab.tracking.records import SweepRecord

# Which keys these hold depends on each job's choices, so the planner checks them and Hydra must not.
_OPEN_SECTIONS = re.compile(r"(variant|solver|constraint|schedule|probe|study|slurm)\.[^=]*=|env\.kwargs[.=]")
_SWEEP_IN_ONE_JOB = re.compile(r"(?:Ambiguous value for argument|Sweep parameters) '(.*)'")
_ONE_JOB = re.compile(r"\+*hydra\.mode=|--(run|cfg|info|help|multirun)\b|-[rcihm]")

# Hydra 1.3 warns without it, and 1.4 with it.
_VERSION_BASE = {"version_base": "1.3"} if hydra.__version__.startswith("1.3") else {}


def run(arguments: Sequence[str]) -> list[SweepRecord]:
    for argument in arguments:
        _check_nesting(argument)
    arguments = list(map(concealed_argument, arguments))
    command = Command(shlex.join(["trpo-lab", "run", *arguments]))
    COMMAND.set(command)
    try:
        with _help_as_text(), checking_config_files():
            _call_hydra(list(_for_hydra(arguments)))
    except (HydraException, OmegaConfBaseException, yaml.YAMLError) as error:
        raise _plainly(error) from None
    except SweepFailed:
        _conclude(command)
        raise
    _conclude(command)
    return command.records


def _conclude(command: Command) -> None:
    if command.report:
        command.report()


def _call_hydra(arguments: list[str]) -> None:
    try:
        with _as_hydras_command_line(arguments):
            hydra.main(config_path=str(CONF), config_name="config", **_VERSION_BASE)(_task)()
    except HydraException as error:
        if not _SWEEP_IN_ONE_JOB.match(str(error)) or any(map(_ONE_JOB.match, arguments)):
            raise
        # Hydra composes once to learn the mode. If that fails for any reason it hides why, assumes a single
        # job and blames the first sweep. With the mode given, it shows the real cause.
        _call_hydra(["--multirun", *arguments])


def _task(composed: DictConfig) -> float:
    from trpo_lab.cli.sweeping import task  # a quarter of a second, which --help does without

    return task(composed)


def _for_hydra(arguments: Sequence[str]) -> Iterator[str]:
    for argument in arguments:
        group, _, choice = argument.partition("=")
        if group in OFF_BY_DEFAULT and choice == "null":
            continue
        if group in GROUPS and choice:
            override = OverridesParser.create().parse_override(argument)
            if not override.is_sweep_override() and not isinstance(override.value(), str):
                raise unknown_choice(
                    group, choice, sorted(path.stem for path in CONF.glob(f"{group}/*.yaml"))
                )
        yield f"++{argument}" if _OPEN_SECTIONS.match(argument) else argument


def _check_nesting(argument: str) -> None:
    """Hydra's parser and OmegaConf recurse, so this comes before any use of them."""
    key, _, value = argument.partition("=")
    unquoted = re.sub(r"'[^']*'|\"[^\"]*\"", "", value)
    brackets = max(accumulate((letter in "[{(") - (letter in "]})") for letter in unquoted), default=0)
    if (depth := brackets + key.count(".") * bool(value)) > MAX_NESTING:
        raise UserError(f"'{key[:60]}' is nested {depth} deep, and the limit is {MAX_NESTING}.")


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


@contextmanager
def _help_as_text() -> Iterator[None]:
    """Hydra 1.3's help for --shell-completion is no string, which Python 3.14 alone refuses.

    This converts it as 3.15 does.
    """
    formatter = argparse.HelpFormatter
    original = formatter._get_help_string
    formatter._get_help_string = lambda self, action: str(original(self, action))  # type: ignore[method-assign]
    try:
        yield
    finally:
        formatter._get_help_string = original  # type: ignore[method-assign]


def _plainly(error: Exception) -> UserError:
    message = str(error) or str(error.__cause__)
    if isinstance(error, MissingConfigException) and error.options and error.missing_cfg_file:
        missing = Path(error.missing_cfg_file)
        return unknown_choice(str(missing.parent), missing.name, list(error.options))
    if isinstance(error, OverrideParseException):
        return UserError(
            f"'{error.override}' cannot be read. Write key=value, and quote a value with odd characters."
        )
    if found := _SWEEP_IN_ONE_JOB.match(message):
        return UserError(
            f"'{found[1].removeprefix('++')}' is a sweep, and --cfg, --info, --run and hydra.mode=RUN take "
            "one job. Give one value, or list the sweep's runs with dry_run=true alone."
        )
    if found := re.match(r"Could not override '(.*?)'", message):
        return unknown_key(found[1])
    return UserError(" ".join(line.strip() for line in message.strip().splitlines()[:4]))
