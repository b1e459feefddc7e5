"""What a study's YAML file may say, and what is recorded of a study that ran."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
    ValidationError,
    field_validator,
    model_validator,
)

from trpo_lab.config.limits import MAX_RUNS
from trpo_lab.config.schema import PROBED_MULTIPLES, Number, Positive, Seed, Whole
from trpo_lab.errors import UserError, nearest
from trpo_lab.results.runs import DEFAULT_MARGIN, Score
from trpo_lab.study.faults import describe

MAX_POINTS = 101
MAX_COMPARED_POINTS = 15
"""To compare two grids sets every pair of one against every pair of the other."""
FINEST_RATIO = 1.01
"""A grid's values are rounded to three digits, which can merge neighbours that are any closer."""
FEWEST_TUNING_SEEDS = 10
"""With three, luck in tuning made one of two equal methods the winner one time in six."""
SCORES: tuple[Score, ...] = ("final", "mean")
UNBOUNDED = ("swing", "drawdown", "steps", "passes")
RETURNS = ("train/return", "eval/return")
Name = Annotated[str, Field(min_length=1, max_length=500)]
SeedCount = Annotated[Whole, Field(ge=1, le=MAX_RUNS)]
Seeds = Annotated[list[Seed], Field(min_length=1)]
Values = Annotated[list[Whole | Number], Field(min_length=2, max_length=MAX_POINTS)]
Varied = Annotated[
    Annotated[Name, Tag("[one]")] | Annotated[list[Name], Field(min_length=2, max_length=2), Tag("[two]")],
    Discriminator(lambda vary: "[two]" if isinstance(vary, list | tuple) else "[one]"),
]
Listed = Annotated[
    Annotated[Values, Tag("[one]")] | Annotated[dict[Name, Values], Tag("[two]")],
    Discriminator(lambda values: "[two]" if isinstance(values, dict) else "[one]"),
]


class Declared(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        for key in data if isinstance(data, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f"There is no key '{key}'. {nearest(str(key), cls.model_fields)}")
        return data


class Grid(Declared):
    """`points` values, evenly spaced over `decades` powers of ten to either side of a centre."""

    points: Annotated[Whole, Field(ge=3, le=MAX_POINTS)] = 9
    decades: Annotated[Number, Field(ge=0.1, le=6)] = 2

    @field_validator("points")
    @classmethod
    def _has_a_centre(cls, points: int) -> int:
        if points % 2 == 0:
            raise ValueError("A grid needs an odd number of points, so that its centre is one of them.")
        return points

    @model_validator(mode="after")
    def _survives_rounding(self) -> Self:
        first, second, *_ = self.multiples()
        if second / first < FINEST_RATIO:
            raise ValueError(
                f"{self.points} points over {self.decades:g} decades either side lie under 1% apart, and "
                "rounding to three digits can repeat values. Use fewer points or more decades."
            )
        return self

    def multiples(self) -> list[float]:
        side = self.points // 2
        return [10 ** (self.decades * index / side) for index in range(-side, side + 1)]


class UntilDecided(Declared):
    until: Literal["decided"]
    max: SeedCount = 200
    first: Annotated[Whole, Field(ge=0, le=2**62)] = 0

    def rounds(self) -> list[int]:
        """The seeds in all at the end of each round: 10, 15, 20, 30, 40, 60, ..., `max`."""
        counts = (count << doublings for doublings in range(self.max.bit_length()) for count in (10, 15))
        return [*(count for count in counts if count < self.max), self.max]


def _form_of_seeds(seeds: Any) -> str:
    if isinstance(seeds, dict | UntilDecided):
        return "[rounds]"
    return "[list]" if isinstance(seeds, list | tuple) else "[count]" if isinstance(seeds, int) else ""


_Fixed = Annotated[SeedCount, Tag("[count]")] | Annotated[Seeds, Tag("[list]")]
FixedSeeds = Annotated[_Fixed, Discriminator(_form_of_seeds, "tuning_seeds", "a count or a list")]
FreshSeeds = Annotated[
    _Fixed | Annotated[UntilDecided, Tag("[rounds]")], Discriminator(_form_of_seeds, "seeds", "seeds")
]


class Tuning(Grid):
    seeds: FixedSeeds = FEWEST_TUNING_SEEDS
    score: Score = "mean"


class Arm(Declared):
    settings: dict[str, Any] = {}
    tune: Name | None = None
    grid: Values | None = None
    """The candidates for `tune`, in place of a grid around the setting's own value."""
    vary: Varied | None = None
    """One setting, or two, whose every combination is trained."""
    values: Listed | None = None
    """The values of `vary`, in place of a grid around the best one. With two settings, by name."""
    command: Annotated[list[str], Field(min_length=1)] | None = None
    """An outside program and its arguments, which trains the arm in our place."""
    reads: list[str] | None = None
    """Files and folders that the program reads where it cannot be watched."""
    columns: dict[str, str] = {}
    timeout: Positive | None = None
    """Seconds for one run of the program."""

    @property
    def varied(self) -> list[str]:
        return [self.vary] if isinstance(self.vary, str) else self.vary or []

    @property
    def listed(self) -> dict[str, list[Any]]:
        """The varied settings that have values of their own."""
        return {self.varied[0]: self.values} if isinstance(self.values, list) else self.values or {}

    def points(self, sensitivity: Grid) -> int:
        return math.prod(len(self.listed.get(key) or sensitivity.multiples()) for key in self.varied)

    @field_validator("command", mode="before")
    @classmethod
    def _is_a_list_of_words(cls, command: Any) -> Any:
        if isinstance(command, str):
            raise ValueError("expected a list of arguments, such as [python, train.py]. No shell is used.")
        if isinstance(command, list) and any(isinstance(each, dict) for each in command):
            raise ValueError('YAML reads a bare {seed} as a mapping. Put it in quotes: "{seed}".')
        return command

    @model_validator(mode="after")
    def _options_have_a_command(self) -> Self:
        given = [key for key in ("reads", "columns", "timeout") if getattr(self, key)]
        if given and not self.command:
            raise ValueError(f"'{given[0]}' goes with a 'command'.")
        if self.columns.keys() - {"step", "return"}:
            raise ValueError("'columns' names the log's 'step' and its 'return', and nothing else.")
        return self

    @model_validator(mode="after")
    def _lists_have_keys(self) -> Self:
        if self.grid and not self.tune:
            raise ValueError("'grid' lists candidates for the setting that 'tune' names.")
        if self.values and not self.vary:
            raise ValueError("'values' lists values of the setting that 'vary' names.")
        if len(set(self.varied)) < len(self.varied):
            raise ValueError(f"'vary' names {self.varied[0]} twice.")
        if isinstance(self.values, list) and len(self.varied) > 1:
            raise ValueError(f"With two settings, 'values' goes by name: {{{self.varied[0]}: [...]}}.")
        if others := [key for key in self.listed if key not in self.varied]:
            raise ValueError(f"'values' lists {others[0]}, which 'vary' does not name.")
        if self.tune in self.listed:
            raise ValueError(f"'values' fixes {self.tune}, so there is nothing to tune. Remove 'tune'.")
        for listed in filter(None, (self.grid, *self.listed.values())):
            if len(set(listed)) < len(listed):
                raise ValueError(f"{listed} holds a value twice.")
            listed.sort()
        return self


class Statement(Declared):
    text: str = ""


class OnMetric(Statement):
    metric: Name = "final"
    """A score, a measure of the learning curve, or any logged metric."""
    margin: Annotated[Number, Field(gt=0)] = DEFAULT_MARGIN
    score: Score | None = None
    """Of a logged metric: its last level, which is the default, or its mean over the run."""
    better: Literal["higher", "lower"] | None = None
    bounds: tuple[Number, Number] | None = None

    @property
    def is_logged(self) -> bool:
        return self.metric not in SCORES + UNBOUNDED

    @property
    def has_scale(self) -> bool:
        return self.metric in SCORES + RETURNS or self.bounds is not None

    @property
    def needs_learning(self) -> bool:
        return True

    @model_validator(mode="after")
    def _names_a_metric(self) -> Self:
        if not self.is_logged:
            if given := [key for key in ("score", "better", "bounds") if getattr(self, key)]:
                raise ValueError(f"'{given[0]}' goes with a logged metric, not with '{self.metric}'.")
        elif "/" not in self.metric and not (self.better or self.bounds):
            raise ValueError(
                f"expected 'metric' to be one of {', '.join(SCORES + UNBOUNDED)}, or a logged metric such as "
                f"eval/return, but got '{self.metric}'. {nearest(self.metric, SCORES + UNBOUNDED)}"
            )
        elif self.metric.startswith("time/"):
            raise ValueError("Runs that train together share one clock. Judge cost by 'metric: passes'.")
        if self.bounds and self.bounds[0] >= self.bounds[1]:
            raise ValueError("'bounds' goes from its lower end to its upper one.")
        return self


class Comparison(OnMetric):
    a: Name
    b: Name


class Beats(Comparison):
    kind: Literal["beats"]
    by: Literal["mean", "rank"] | None = None
    """None: the mean if it has a declared scale, else rank."""
    where: Literal["pooled", "some"] = "pooled"

    @property
    def needs_learning(self) -> bool:
        return self.metric in ("swing", "drawdown", "steps")

    @model_validator(mode="after")
    def _can_be_judged(self) -> Self:
        if self.is_logged and self.metric not in RETURNS and not self.better:
            raise ValueError(f"expected 'better: higher' or 'better: lower' for the metric {self.metric}.")
        if self.by == "mean" and not self.has_scale:
            remedy = "give its 'bounds', or " if self.is_logged else ""
            raise ValueError(f"A mean needs bounds, and {self.metric} has none: {remedy}write 'by: rank'.")
        if self.by == "rank" and self.margin >= 0.5:
            raise ValueError("By rank, 'margin' is a lead over half of the wins, so it is below 0.5.")
        return self


class OnGrid(OnMetric):
    @model_validator(mode="after")
    def _has_a_mean(self) -> Self:
        if not self.has_scale:
            raise ValueError(
                f"expected 'metric' to be a score, a return or one with 'bounds', not {self.metric}."
            )
        return self


class LessSensitive(Comparison, OnGrid):
    kind: Literal["less_sensitive"]


class Insensitive(OnGrid):
    kind: Literal["insensitive"]
    arm: Name
    decades: Positive | None = None
    """The claimed range, to either side of the centre. None: the whole grid."""
    until: Literal["decided", "widths"] = "decided"
    """`widths`: rounds go on after the verdict, until the width on each side of the best is shown."""


class Tracks(Statement):
    kind: Literal["tracks"]
    arm: Name
    surrogate: Literal["exact", "sampled"] = "exact"
    at: Number
    expect: Literal["inside", "outside"]
    band: tuple[Number, Number]

    @model_validator(mode="after")
    def _can_be_judged(self) -> Self:
        if self.at not in PROBED_MULTIPLES:
            raise ValueError(f"'at' is one of the multiples of Δ that are probed: {PROBED_MULTIPLES}.")
        if self.band[0] >= self.band[1]:
            raise ValueError("'band' goes from its lower end to its upper one.")
        return self


Claim = Beats | Insensitive | LessSensitive | Tracks
KINDS = ["beats", "insensitive", "less_sensitive", "tracks"]


def arms_of(claim: Claim) -> list[str]:
    return [claim.a, claim.b] if isinstance(claim, Comparison) else [claim.arm]


class Study(Declared):
    name: Name
    question: str = ""
    environments: Annotated[list[Name], Field(min_length=1)] = ["CartPole-v1"]
    seeds: FreshSeeds = 20
    score: Score = "final"
    settings: dict[str, Any] = {}
    tuning: Tuning = Tuning()
    sensitivity: Grid = Grid()
    arms: Annotated[dict[Name, Arm], Field(min_length=1)]
    claims: dict[Name, Annotated[Claim, Field(discriminator="kind")]] = {}

    @property
    def has_programs(self) -> bool:
        return any(arm.command for arm in self.arms.values())

    @model_validator(mode="after")
    def _tuning_is_fair(self) -> Self:
        sizes = {
            name: len(arm.grid or self.tuning.multiples()) for name, arm in self.arms.items() if arm.tune
        }
        if len(set(sizes.values())) > 1:
            raise ValueError(f"Every tuned arm needs a grid of the same size, but they have {sizes}.")
        return self

    @model_validator(mode="after")
    def _grids_of_two_fit(self) -> Self:
        for name, arm in self.arms.items():
            if (points := arm.points(self.sensitivity)) > MAX_POINTS:
                raise ValueError(f"The arm '{name}' has {points:,} combinations; the limit is {MAX_POINTS}.")
        for name, claim in self.claims.items():
            has_width = isinstance(claim, Insensitive) and (claim.decades or claim.until == "widths")
            for each in arms_of(claim) if has_width or isinstance(claim, LessSensitive) else ():
                if each in self.arms and len(self.arms[each].varied) > 1:
                    raise ValueError(f"The claim '{name}' is along one setting, and '{each}' varies two.")
        return self

    @model_validator(mode="after")
    def _has_something_to_decide(self) -> Self:
        if isinstance(self.seeds, UntilDecided) and not self.claims:
            raise ValueError("'seeds' go on until the claims are decided, but there are no 'claims'.")
        return self

    @model_validator(mode="after")
    def _claims_fit_arms(self) -> Self:
        for name, claim in self.claims.items():
            arms = arms_of(claim)
            if len(set(arms)) < len(arms):
                raise ValueError(f"The claim '{name}' compares '{arms[0]}' with itself.")
            for arm in arms:
                if arm not in self.arms:
                    raise ValueError(
                        f"The claim '{name}' names no arm with '{arm}'. {nearest(arm, self.arms)}"
                    )
                is_on_returns = (
                    isinstance(claim, OnMetric)
                    and claim.metric != "passes"
                    and (not claim.is_logged or claim.metric in RETURNS)
                )
                if self.arms[arm].command and not is_on_returns:
                    raise ValueError(
                        f"The claim '{name}' needs more than returns, which are all that is read of '{arm}'."
                    )
                if isinstance(claim, Insensitive | LessSensitive):
                    if not self.arms[arm].vary:
                        raise ValueError(f"The claim '{name}' needs the arm '{arm}' to 'vary' a setting.")
                elif self.arms[arm].values:
                    raise ValueError(
                        f"The claim '{name}' needs one setting of '{arm}', which lists 'values'."
                    )
            if isinstance(claim, Insensitive) and claim.decades:
                step = self.sensitivity.decades / (self.sensitivity.points // 2)
                if (
                    self.arms[claim.arm].values
                    or not step - 1e-9 <= claim.decades <= self.sensitivity.decades
                ):
                    raise ValueError(
                        f"The claim '{name}' has 'decades', which needs a grid around a centre and a value "
                        f"from {step:g} to {self.sensitivity.decades:g}."
                    )
        return self


def file_of(name: Any) -> str:
    """Within its config folder."""
    return f"study/{name}.yaml"


def parse_study(data: dict[str, Any], overridden: bool = False) -> Study:
    try:
        return Study.model_validate(data)
    except ValidationError as error:
        source = file_of(data.get("name")) + (" as the command line changes it" if overridden else "")
        raise UserError(f"In {source}, {describe(error, data, KINDS)}".rstrip()) from None


class Choice(BaseModel):
    """What tuning found for one arm on one environment."""

    arm: str
    env: str
    key: str
    values: list[int | float]
    returns: list[float | None]
    best: int | float
    certainty: float | None = None
    """The share of resamples of the tuning seeds that choose the same value."""
    runs: int
    diverged: int
    missing: int

    @property
    def at_edge(self) -> bool:
        return self.best in (self.values[0], self.values[-1])

    @property
    def all_tied(self) -> bool:
        return len(set(self.returns)) == 1


class StudyRecord(BaseModel):
    """`SweepRecord.study`."""

    declared: Study
    """With the command line's overrides applied."""
    overridden: dict[str, Any] = {}
    tuning_seeds: list[int] = []
    choices: list[Choice] = []
    unread: dict[str, list[str]] = {}
    """arm -> the settings that it was to tune or vary, but does not read."""
    own_streams: bool = False
    """Whether a seed had other random numbers on each environment."""
    seeds_given: dict[str, dict[str, dict[str, int]]] = {}
    """claim -> environment -> arm -> the seeds of the whole rounds for which the claim kept that arm."""
