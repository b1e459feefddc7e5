"""An environment that this package implements itself."""

import math
from dataclasses import dataclass, fields
from typing import Any, ClassVar


@dataclass
class Program:
    """A subclass's fields are the Gymnasium kwargs that it implements."""

    max_steps: ClassVar[int]
    choices: ClassVar[tuple[int, ...] | None] = None
    action_limit: ClassVar[float] = math.inf
    """Continuous actions are clipped to plus or minus this."""

    @classmethod
    def implements(cls, kwargs: dict[str, Any]) -> bool:
        """Whether these kwargs ask for nothing but what the program does."""
        return kwargs.keys() <= {field.name for field in fields(cls)}

    def action_scale(self, scale_actions: bool) -> float:
        return self.action_limit if scale_actions and math.isfinite(self.action_limit) else 1.0
