"""The Inspection: what a model relies on, and how. reports/explanation.json holds one.

It is shared with the report, so no number in it rests on fewer than `FEWEST_ROWS` rows.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class ColumnImportance:
    column: str
    importance: float  # the mean rise in loss when the column is shuffled
    spread: float  # its standard deviation over the repeats
    measured: bool  # by itself, not as one of the rest of a wide table


@dataclass(frozen=True)
class GroupImportance:
    columns: list[str]  # which are correlated, and shuffled together
    importance: float
    spread: float


@dataclass(frozen=True)
class Importance:
    metric: str
    repeats: int
    rows: int  # in one repeat
    columns: list[ColumnImportance]  # the most important first, like the groups
    groups: list[GroupImportance]


@dataclass(frozen=True)
class Line:
    output: int  # the index of a class, or 0 in regression
    means: list[float]


@dataclass(frozen=True)
class Effect:
    """How the prediction moves with a column. Each line has a mean for each of the values."""

    column: str
    kind: str
    values: list[str] | list[float]  # levels, numbers, or for a date the days since 1970
    lines: list[Line]


@dataclass(frozen=True)
class Term:
    name: str
    output: int  # the class that it moves most
    value: float
    unit: str  # the change in the feature that `value` is for


@dataclass(frozen=True)
class Coefficients:
    trial: str
    is_log: bool  # they move the target's logarithm
    used: int
    terms: list[Term]  # the strongest first


@dataclass(frozen=True)
class Branch:
    condition: str
    share: float  # of the rows
    prediction: list[float]
    goes_on: bool  # the tree splits these rows further than is shown
    branches: list[Branch]


@dataclass(frozen=True)
class Rules:
    trial: str
    leaves: int
    root: Branch


@dataclass(frozen=True)
class Points:
    """What a column, or a pair of them, adds to a scorecard."""

    name: str
    points: dict[str, list[int]]  # for each of its values; with many classes, a number for each


@dataclass(frozen=True)
class Scorecard:
    base: list[int]
    per_point: float  # in log odds, the target's units, or the target's logarithm
    items: list[Points]
    fidelity: float  # the share of the additive model's variance that the points follow


@dataclass(frozen=True)
class GlassBox:
    """The best trial of the additive family."""

    trial: str
    is_log: bool
    terms: int
    shapes: list[Effect]
    scorecard: Scorecard | None


@dataclass(frozen=True)
class Inspection:
    importance: Importance
    dependence: list[Effect]
    coefficients: Coefficients | None  # of the linear family
    rules: Rules | None  # of the tree family
    glass_box: GlassBox | None
