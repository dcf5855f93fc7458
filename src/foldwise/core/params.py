"""The keys of params.yaml, with their defaults and meanings. docs/params.md is generated from them."""

import datetime
from collections.abc import Iterator
from typing import Annotated, Any, Literal, cast, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic.fields import FieldInfo

from foldwise.core.task import CalibrationMethod, ColumnKind

MetricName = Literal[
    "log_loss", "roc_auc", "average_precision", "brier", "accuracy", "balanced_accuracy", "f1",
    "precision_at_top", "rmse", "mae", "r2", "wape", "poisson", "tweedie", "gamma", "pinball",
]  # fmt: skip
Effort = Literal["quick", "standard", "thorough"]


def _as_text(value: Any) -> Any:
    """YAML reads a name such as 2024 or a day such as 2024-01-31 as something other than text."""
    return str(value) if isinstance(value, int | float | datetime.date) else value


def _as_list(value: Any) -> Any:
    return [] if value is None else value if isinstance(value, list) else [value]


def _as_bounds(value: Any) -> Any:
    if value is not None and not (isinstance(value, list | tuple) and len(value) == 2):
        raise ValueError("[lowest, highest], with null for no bound")
    return value or (None, None)


def _as_pairs(value: Any) -> Any:
    return value if isinstance(value, dict) else {str(name): name for name in _as_list(value)}


Text = Annotated[str, BeforeValidator(_as_text)]
Keys = Annotated[dict[Text, Text], BeforeValidator(_as_pairs)]
Delimiter = Annotated[str, Field(min_length=1, max_length=1)]
Header = Annotated[int, Field(ge=1)] | list[Text]
Shares = Annotated[list[Annotated[float, Field(gt=0, lt=1)]], BeforeValidator(_as_list)]
Names = Annotated[list[Text], BeforeValidator(_as_list)]
Value = bool | int | float | Text
Values = Annotated[list[Value], BeforeValidator(_as_list)]
Choice = Annotated[Text, BeforeValidator(lambda value: "auto" if value is None else value)]
Bounds = Annotated[tuple[float | None, float | None], BeforeValidator(_as_bounds)]


def key(default: Any, meaning: str, stages: str = "", **limits: Any) -> Any:
    """`stages` names the stages that act on the key, beyond those that act on its whole section."""
    return Field(default, description=meaning, json_schema_extra={"stages": stages}, **limits)


_key = key  # for the section that has a key named `key`


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _blank_takes_defaults(cls, value: Any) -> Any:
        return {} if value is None else value


class ColumnParams(Section):
    type: ColumnKind | None = key(None, "Overrides the inferred type.")
    format: str | None = key(None, "A date's pattern, such as `%d/%m/%Y`, or `1,234.5` or `1.234,5`.")
    min: float | Text | None = key(None, "The lowest allowed number or date.")
    max: float | Text | None = key(None, "The highest allowed number or date.")
    allowed: Values | None = key(None, "The only values that may occur.")
    nullable: bool = key(True, "Whether a cell may be blank.")
    unique: bool = key(False, "Whether every value must differ.")
    missing: Values = key([], "Markers that mean a blank, such as `-200`.")
    monotone: Literal["increasing", "decreasing"] | None = key(
        None, "The prediction, or the positive class's probability, only moves this way as the column rises."
    )


class RelatedParams(Section):
    path: str | None = _key(None, "The related table: a file, or a folder of parts.")
    key: Keys = _key(
        ..., "The columns that join it: shared names, or `{name here: name there}`.", min_length=1
    )
    time: Text | None = _key(None, "When each event became known. With none, the table is a lookup.")
    cutoff: Text | None = _key(None, "The column here before which its events count. Null: `split.time`.")
    ignore: Names = _key([], "Its columns to keep out of the model.")
    columns: dict[Text, ColumnParams] = _key({}, "Its contract, with the keys of `data.columns`.")
    encoding: str | None = _key(None, "As `data.encoding`.")
    delimiter: Delimiter | None = _key(None, "As `data.delimiter`.")
    header: Header | None = _key(None, "As `data.header`.")
    sheet: Text | None = _key(None, "As `data.sheet`.")


class DataParams(Section):
    path: str = key(..., "The table: a file, or a folder of parts.")
    target: Text = key(..., "The column to predict.")
    task: Literal["auto", "binary", "multiclass", "regression"] = key("auto", "The kind of target.")
    positive: Value = key("auto", "The label that counts as yes. `auto`: true, yes or 1, else the rarer one.")
    weight: Text | None = key(None, "A column of row weights, for every fit and score.")
    exposure: Text | None = key(
        None, "A column of exposure, such as years, over which the target is a count or an amount."
    )
    ignore: Names = key([], "Columns to keep out of the model.")
    features: Names | None = key(None, "The only columns that the model may use.")
    test_path: str | None = key(None, "Your own test rows, in place of `split.test_size`.")
    encoding: str | None = key(None, "The file's text encoding, such as `cp1250`. Detected if null.")
    delimiter: Delimiter | None = key(None, "The character between a text file's cells. Detected if null.")
    header: Header | None = key(
        None, "The header's row number, or the column names of a file that has no header."
    )
    sheet: Text | None = key(None, "The sheet of an Excel workbook.")
    columns: dict[Text, ColumnParams] = key({}, "The contract, by column name.", "evaluate")
    related: dict[Text, RelatedParams] = key({}, "Tables of events, or lookups, to make features from.")


class SplitParams(Section):
    test_size: float = key(0.2, "Share of the rows for the final test; 0 trains on all rows.", ge=0, lt=1)
    folds: Annotated[int, Field(ge=2, le=200)] | Literal["leave_one_out"] = key(
        5, "Cross-validation folds, or `leave_one_out` for up to 200 rows."
    )
    repeats: Annotated[int, Field(ge=1, le=20)] | Literal["auto"] = key(
        "auto", "Times to cross-validate, with new folds. `auto`: up to 3 on a small table, by the effort."
    )
    search_rows: Annotated[int, Field(ge=100)] | Literal["auto", "all"] = key(
        "auto", "Training rows that the folds hold. `auto`: all, or 100,000 of more than 400,000."
    )
    shuffle: bool = key(True, "False cuts the folds and the test rows in the file's order.")
    group: Choice = key(
        "auto", "A column whose values each stay on one side of every split; `auto` or `none`.", "ingest"
    )
    time: Choice = key(
        "auto",
        "A date or number column, to train on the past and test on the future; `auto` or `none`.",
        "ingest",
    )
    gap: float = key(0, "Time left out before each scored period: days, or the column's own unit.", ge=0)
    test_from: float | Text | None = key(None, "The test period's first date, in place of `test_size`.")
    seed: int = key(0, "Fixes every random choice.", "persist explain")

    @property
    def written_repeats(self) -> int:
        return 1 if self.repeats == "auto" else self.repeats

    @property
    def group_column(self) -> str | None:
        return None if self.group in ("auto", "none") else self.group

    @property
    def time_column(self) -> str | None:
        return None if self.time in ("auto", "none") else self.time


class ForecastParams(Section):
    horizon: int | None = key(
        None, "How many steps of `split.time` to forecast. Setting it turns forecasting on.", ge=1, le=1000
    )
    series: Names = key([], "The columns that tell one series from another. None for a single series.")
    season: int | None = key(None, "The steps after which the pattern repeats. Null: by the calendar.", ge=2)
    holidays: str | None = key(None, "A country's public holidays, such as `US`, or a region's: `US-IL`.")


class ChecksParams(Section):
    fail_on: Names = key(["target_copy"], "The checks that stop the run.")


class PolynomialParams(Section):
    degree: int = key(2, "The highest degree of a product. 1: no products, ratios or splines.", ge=1, le=5)
    max_terms: int = key(24, "The most engineered terms that a recipe keeps.", ge=1, le=500)


class CategoricalParams(Section):
    encoding: Literal["auto", "one_hot", "count", "target"] = key(
        "auto", "`auto`: one-hot for few levels, target and count encoding for many."
    )


class TextParams(Section):
    encoder: str | None = key(
        None, "A sentence-embedding model on Hugging Face, or its folder. It needs the `text` extra."
    )


class CustomParams(Section):
    transformer: str = key(..., "A scikit-learn transformer's import path.")
    columns: Names = key(..., "The columns that it is given.", min_length=1)
    params: dict[str, Any] = key({}, "Its keyword arguments.")


class FeatureParams(Section):
    derived: dict[Text, Text] = key({}, "New columns by name, each an SQL expression on one row.", "ingest")
    custom: dict[Text, CustomParams] = key({}, "Your own transformers, fitted inside each fold.", "split")
    polynomial: PolynomialParams = PolynomialParams()
    categorical: CategoricalParams = key(CategoricalParams(), "Columns of labels.", "split")
    text: TextParams = key(TextParams(), "Columns of words.", "split")
    kmeans: int = key(0, "Adds the distances to this many k-means centres.", ge=0, le=256)
    mixture: int = key(0, "Adds the memberships of this many Gaussian components.", ge=0, le=64)
    autoencoder: int = key(0, "Adds an autoencoder's code of this size, and its error.", ge=0, le=64)


class SearchParams(Section):
    metric: Literal["auto", MetricName] | Annotated[str, Field(pattern=r"\w\.[\w<]")] = key(
        "auto",
        "What to optimise: a metric, or your own `module.function`. `auto`: `log_loss` or `rmse`.",
        "split",
    )
    quantile: float = key(0.5, "The quantile that `metric: pinball` aims at.", "split", gt=0, lt=1)
    power: float = key(1.5, "The variance power of `metric: tweedie`.", "split", gt=1, lt=2)
    effort: Effort = key("standard", "How much work the searches do.", "split tune")
    strategy: Literal["random", "grid", "bayesian"] = key("random", "How trials are drawn.", "tune")
    max_seconds: float | None = key(None, "Ends each family's search early. Not reproducible.", "tune", gt=0)
    reuse: str | None = key(None, "A saved model to refit on today's data, in place of a search.")


class FamilyParams(Section):
    trials: int | None = key(None, "The number of trials. Null leaves it to `search.effort`.", ge=1, le=10000)
    space: dict[str, Any] = key({}, "Hyperparameters to fix or to search differently.")
    estimator: str | None = key(None, "A scikit-learn estimator's import path, for a family of your own.")


class Costs(Section):
    false_positive: float = key(..., "The cost of a wrong yes.", gt=0)
    false_negative: float = key(..., "The cost of a wrong no.", gt=0)


class Top(Section):
    top: float = key(..., "The share of the rows to call positive, from the likeliest down.", gt=0, lt=1)


class ModelParams(Section):
    ensemble: bool = key(True, "False keeps the best single trial.")
    refit: bool | Literal["all"] = key(
        False,
        "True keeps only a refit on the training rows, not the fold models; `all` adds the test rows.",
        "persist",
    )
    keep_rows: bool = key(False, "True lets the search use members that store training rows.", "tune")
    calibration: Literal["auto", CalibrationMethod] = key("auto", "`auto` chooses by cross-fitted loss.")
    threshold: Literal["auto"] | Annotated[float, Field(gt=0, lt=1)] | Top = key(
        "auto",
        "The probability from which a row is positive. `auto`: 0.5, or tuned for a metric or costs.",
    )
    costs: Costs | None = key(None, "The costs of the two errors, which set the threshold.")
    interval: float = key(0.9, "The coverage of `lower` and `upper` in regression.", gt=0, lt=1)
    quantiles: Shares = key([], "Quantiles to predict in regression, as `quantile_0.1` and so on.", "split")
    clip: Bounds = key((None, None), "Bounds on predictions, such as `[0, null]`.", "split")

    @property
    def top(self) -> float:
        """The share of the rows that `precision_at_top` looks at."""
        return self.threshold.top if isinstance(self.threshold, Top) else 0.1


class EvaluateParams(Section):
    by: Names = key([], "Columns to score by, value by value. A date counts by month.", "split")
    baseline: Text | None = key(
        None, "A column with an existing score to compare with. Never a feature.", "ingest"
    )
    protected: Names = key(
        [], "Columns such as sex: never features, and scored group by group.", "ingest split"
    )


class ImportanceParams(Section):
    repeats: int = key(5, "Shuffles of each column.", ge=1, le=100)


class TrackingParams(Section):
    experiment: Text = key("foldwise", "The name of the MLflow experiment and the registered model.")
    uri: str | None = key(None, "An MLflow server. Null: `MLFLOW_TRACKING_URI`, else mlflow.db here.")


class ComputeParams(Section):
    cores: Literal["auto"] | Annotated[int, Field(ge=1)] = key("auto", "Threads. Never changes a result.")
    cluster: str | None = key(None, "A Dask scheduler for the trials, such as `tcp://host:8786`.")


class Params(Section):
    data: DataParams = key(..., "The table.", "ingest split report")
    split: SplitParams = key(SplitParams(), "The test rows and the folds.", "split evaluate report")
    forecast: ForecastParams = key(ForecastParams(), "Series in time.", "ingest split evaluate report")
    checks: ChecksParams = key(ChecksParams(), "The checks before training.", "split report")
    features: FeatureParams = key(FeatureParams(), "The feature steps.", "tune train persist report")
    search: SearchParams = key(SearchParams(), "The searches.", "report")
    families: dict[str, FamilyParams] = key(
        ..., "The learners to tune, a stage each.", "train evaluate persist explain report", min_length=1
    )
    model: ModelParams = key(ModelParams(), "From trials to one model.", "train evaluate report")
    evaluate: EvaluateParams = key(EvaluateParams(), "What to score.", "evaluate report")
    importance: ImportanceParams = key(ImportanceParams(), "Permutation importance.", "explain report")
    # These two change no result, so no stage reruns for them.
    tracking: TrackingParams = TrackingParams()
    compute: ComputeParams = ComputeParams()

    def input_files(self) -> dict[str, str]:
        """The files that are read beside `data.path`, by their dotted keys."""
        files = {"data.test_path": self.data.test_path}
        files |= {f"data.related.{name}.path": table.path for name, table in self.data.related.items()}
        return {name: path for name, path in files.items() if path is not None}

    def for_stage(self, stage: str) -> dict[str, Any]:
        """The sections and keys that a stage acts on, by their dotted names."""

        def acts_on(field: FieldInfo) -> bool:
            return stage in cast(dict, field.json_schema_extra or {}).get("stages", "").split()

        values = {}
        for name, written in self.model_dump().items():
            section = getattr(self, name)
            if acts_on(Params.model_fields[name]):
                values[name] = written
            elif isinstance(section, Section):
                fields = type(section).model_fields
                values |= {f"{name}.{key}": written[key] for key in fields if acts_on(fields[key])}
        return values


def section_in(field: FieldInfo) -> type[Section] | None:
    """The section that a key holds: itself, or one for each name."""
    kinds = (field.annotation, *get_args(field.annotation))
    if Top in kinds:  # one of the forms of a value
        return None
    return next((kind for kind in kinds if isinstance(kind, type) and issubclass(kind, Section)), None)


def is_by_name(field: FieldInfo) -> bool:
    return get_origin(field.annotation) is dict


def every_key(section: type[Section] = Params, prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
    """Each dotted key that takes a value."""
    for name, field in section.model_fields.items():
        # A related table's contract has the keys of the main table's, so they are listed once.
        if (inner := section_in(field)) and section is not RelatedParams:
            yield from every_key(inner, f"{prefix}{name}.{'NAME.' * is_by_name(field)}")
        else:
            yield prefix + name, field
