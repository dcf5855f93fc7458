"""The Evaluation: all that is known about how good a model is. reports/evaluation.json holds one.

It is shared with the report, so no number in it rests on fewer than `FEWEST_ROWS` rows. A number that is
undefined, or withheld for that reason, is NaN here and null in the file.
"""

from dataclasses import dataclass
from typing import Any, Literal

from foldwise.core.findings import Finding
from foldwise.core.task import ColumnKind, Label, TaskKind

GLASS_BOX = "additive"  # the family whose model can be read

Side = Literal["cv", "test"]  # the out-of-fold rows, or the test rows
# A score `seems` better or worse when the gap is large, but comes from too few rows to be sure of.
Standing = Literal["better", "seems better", "tied", "seems worse", "worse"]
STANDINGS: dict[Standing, str] = {
    "better": "clearly beats",
    "seems better": "scores far better, though on the evidence of a few rows, than",
    "tied": "is not clearly better than",
    "seems worse": "scores far worse, though on the evidence of a few rows, than",
    "worse": "is worse than",
}
RATES = {
    "selection_rate": "Selection rate",
    "false_positive_rate": "False positive rate",
    "false_negative_rate": "False negative rate",
    "error_rate": "Error rate",
    "precision": "Precision",
    "recall": "Recall",
    "predicted": "Mean prediction",
    "observed": "Mean outcome",
    "bias": "Calibration gap",
    "mae": "Mean error",
    "coverage": "Coverage",
}


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval. The bounds are NaN when the rows form a single split group."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Comparison:
    """Two sets of predictions, scored on the same rows."""

    score: float
    rival: float
    gain: Estimate  # above zero where `score` is the better
    standing: Standing


@dataclass(frozen=True)
class Baseline:
    """One answer for every row."""

    name: str  # such as "average" or "median"
    scores: dict[str, float]
    cv_score: float
    gain: Estimate  # the model's, in the search's metric
    standing: Standing


@dataclass(frozen=True)
class ExistingScore:
    """The model against the column that `evaluate.baseline` names."""

    name: str
    reading: str  # what its values are taken for
    rows: int
    metric: str  # the one that decides
    scores: dict[str, Comparison]


@dataclass(frozen=True)
class LearningCurve:
    rounds: list[int]
    scores: list[float]


@dataclass(frozen=True)
class FamilyScore:
    family: str
    score: float  # cross-fitted: each block of rows is scored by the trial that did best on the others
    behind: Estimate  # the best family
    standing: Standing  # against the best family
    is_tied: bool
    trials: int
    work: float
    ensemble_weight: float
    best_trial: str
    best_round: int | None
    validation_curve: LearningCurve
    training_curve: LearningCurve
    out_of_bag: float
    space: dict[str, Any]


@dataclass(frozen=True)
class TrialScore:
    rank: int | None  # only a complete trial has a rank and scores
    trial: str
    family: str
    status: str
    scores: dict[str, float]
    pilot_score: float  # on the first folds
    ensemble_weight: float
    work: float
    best_round: int | None
    error: str | None  # only its type, as a message can quote a row
    settings: dict[str, Any]


@dataclass(frozen=True)
class Means:
    """The mean prediction and the mean outcome, in ranges of the prediction."""

    predicted: list[float]
    observed: list[float]


@dataclass(frozen=True)
class Calibration(Means):
    log_loss: float
    brier: float
    calibration_error: float


@dataclass(frozen=True)
class RankingCurves:
    """One class against the rest. Each curve has a value for 0, 0.01, and so on up to 1."""

    index: int  # of the class
    prevalence: float
    roc: list[float]  # recall, by false positive rate
    precision: list[float]  # by recall
    gains: list[float]  # recall, by the share of rows called


@dataclass(frozen=True)
class Threshold:
    """What follows from calling every row positive whose probability is `threshold` or more."""

    threshold: float
    called: float  # rows, weighted like the next
    caught: float  # the positives among them
    precision: float
    recall: float
    lift: float  # precision over prevalence
    cost: float  # of all the mistakes; without `model.costs`, each costs 1


@dataclass(frozen=True)
class CostPerRow:
    model: float
    constant: float  # of the cheaper of always yes and always no


@dataclass(frozen=True)
class ClassScore:
    index: int
    rows: float
    recall: float
    precision: float


@dataclass(frozen=True)
class Classification:
    confusion: list[list[float]]  # actual classes down, predicted across
    classes: list[ClassScore]  # those with enough rows
    curves: list[RankingCurves]
    thresholds: list[Threshold]  # highest first, in a binary task
    cost: CostPerRow | None
    before: Calibration
    after: Calibration


@dataclass(frozen=True)
class Bands(Means):
    spread: list[float]  # the standard deviation of the errors


@dataclass(frozen=True)
class Histogram:
    edges: list[float]
    shares: list[float]


@dataclass(frozen=True)
class Regression:
    total_bias: float
    coverage: float
    width: float
    coverage_by_quarter: list[float]
    bands: Bands
    residuals: Histogram | None


@dataclass(frozen=True)
class Course(Means):
    """The means in stretches of time."""

    times: list[float]
    is_dates: bool  # the times are days since 1970
    test_from: float | None


@dataclass(frozen=True)
class HorizonScore:
    first: int  # steps ahead
    last: int
    rows: int
    score: float
    rival: float  # of repeating the last season


@dataclass(frozen=True)
class Backtest:
    horizon: int
    season: int  # in steps; with 1, the rival repeats the last value
    series: int
    against_last_season: Comparison
    by_horizon: list[HorizonScore]
    course: Course  # out of fold, and then in the test


@dataclass(frozen=True)
class Segment:
    """The rows that share a value, or a range of values, of a column."""

    value: str
    rows: int
    share: float
    positives: int | None
    rates: dict[str, Estimate]  # by the names in `segments.rates`
    class_rates: list[dict[str, Estimate]]  # for each class, in the groups of a multiclass task


@dataclass(frozen=True)
class ValueScores:
    """`cv` and `test` hold every metric and `rows`, or nothing where the value has too few rows."""

    value: str
    cv: dict[str, float]
    test: dict[str, float]
    segments: dict[Side, Segment]


@dataclass(frozen=True)
class ScoresBy:
    column: str
    values: list[ValueScores]


@dataclass(frozen=True)
class WeakSegment(Segment):
    column: str
    score: float
    baseline: float


@dataclass(frozen=True)
class Weakest:
    metric: str  # a mean over rows; also the `loss` of every Segment
    overall: float
    rows: list[WeakSegment]


@dataclass(frozen=True)
class Gap:
    """How far the groups differ in a rate."""

    rate: str
    difference: float  # between the highest and the lowest, which are often small groups
    clear: list[str]  # the higher and the lower of two groups whose gap is large and beyond chance, if any


@dataclass(frozen=True)
class Proxy:
    column: str
    association: float  # Cramér's V with the protected column, from 0 to 1


@dataclass(frozen=True)
class Fairness:
    column: str
    groups: list[Segment]
    left_out: int  # rows whose groups are too small even when pooled
    gaps: list[Gap]
    proxies: list[Proxy]


@dataclass(frozen=True)
class MemberOverview:
    name: str
    family: str
    weight: float
    settings: dict[str, Any]  # what it takes to fit the member again


@dataclass(frozen=True)
class ModelOverview:
    members: list[MemberOverview]  # heaviest first
    calibration: str | None
    threshold: float | None
    interval: float | None
    refit: bool | str
    has_whole_fits: bool
    holds_rows: bool
    is_reproducible: bool


@dataclass(frozen=True)
class FeatureOverview:
    name: str
    kind: ColumnKind
    blank: float
    summary: str


@dataclass(frozen=True)
class DataOverview:
    rows: int
    training_rows: int
    test_rows: int
    folds: int
    group: str | None  # the columns that the split went by, whether named or found
    time: str | None
    features: list[FeatureOverview]
    others: dict[str, str]  # the role of each column that is no feature
    sample_rows: int | None = None  # if the folds hold only a sample of the training rows


@dataclass(frozen=True)
class Evaluation:
    task: TaskKind
    target: str
    classes: list[Label]
    positive: int | None
    metric: str
    higher_is_better: bool
    titles: dict[str, str]  # of the metrics
    judged_on: Side
    judged_rows: int
    cv: dict[str, float]
    estimates: dict[str, Estimate]  # on the judged rows, like all that is not marked otherwise
    baseline: Baseline
    column: ExistingScore | None
    model: ModelOverview
    calibration_losses: dict[str, float]  # out of fold, like the next four
    ensemble: Comparison | None  # against the best single trial
    glass_box: Comparison | None  # the additive family against the model
    families: list[FamilyScore]  # best first
    trials: list[TrialScore]
    classification: Classification | None
    regression: Regression | None
    backtest: Backtest | None  # of a forecast
    by: list[ScoresBy]
    weakest: Weakest  # out of fold
    fairness: list[Fairness]
    likely_label_errors: int
    data: DataOverview
    diagnostics: list[Finding]
