"""What the user has said about the files."""

import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from trpo_lab.errors import UserError, nearest

type Decimal = Literal["point", "comma"]

ROLES = ("step", "return", "arm", "seed", "env", "status", "eval_return")


class UnrecognisedError(UserError):
    """A file that does not say what it holds. Found in a folder beside results, it is left out."""


class Doubt(str):
    """Why a file that may hold results was left out. It names the file, and is shown as a warning."""


@dataclass(frozen=True)
class Request:
    columns: Mapping[str, str] = field(default_factory=dict)
    """Role -> column, tag or setting. `a+b` joins several, and an empty name says that there is none."""
    wide: bool = False
    env: str | None = None
    metric: str | None = None
    decimal: Decimal | None = None
    uri: str | None = None
    """The MLflow server of `mlflow:NAME`."""

    def __post_init__(self) -> None:
        for role in self.columns:
            if role not in ROLES:
                raise UserError(f"--columns has no role '{role}'. {nearest(role, ROLES)}")
        if self.wide and (self.metric or {"return", "arm"} & set(self.columns)):
            raise UserError("With --wide each column is an arm, so it takes no --metric, return= or arm=.")
        if self.metric in ("arm", "env", "seed", "step", "status"):
            raise UserError(f"'{self.metric}' labels the rows, so it cannot be the metric.")
        if self.decimal not in (None, "point", "comma"):
            raise UserError(f"decimal is 'point' or 'comma', not '{self.decimal}'.")

    @property
    def tag(self) -> str | None:
        """The column or tag to read, where the user named one."""
        return self.columns.get("return") or self.metric

    def flags(self) -> list[str]:
        return [
            *(["--columns", _joined(self.columns.items())] if self.columns else []),
            *(["--wide"] if self.wide else []),
            *(["--env", self.env] if self.env else []),
            *(["--decimal", self.decimal] if self.decimal else []),
        ]


def parse_columns(columns: str | Mapping[str, str] | None) -> dict[str, str]:
    if not isinstance(columns, str):
        return {role: str(name) for role, name in (columns or {}).items()}
    parsed: dict[str, str] = {}
    for piece in columns.split(","):
        role, is_named, name = (part.strip() for part in piece.partition("="))
        if not is_named or role in parsed:
            raise UserError(f"--columns takes each role once, as in step=COL,return=COL; not '{piece}'.")
        parsed[role] = name
    return parsed


def columns_option(columns: Mapping[str, str]) -> str:
    """Ready to paste into a shell."""
    return f"--columns {shlex.quote(_joined(columns.items()))}"


def _joined(pairs: Iterable[tuple[str, str]]) -> str:
    return ",".join(f"{role}={name}" for role, name in pairs)
