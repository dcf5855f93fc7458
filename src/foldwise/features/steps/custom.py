"""`features.custom`: fitting the user's transformers on one fold's training rows."""

from dataclasses import replace
from typing import Any

import numpy as np

from foldwise.core.errors import FoldwiseError, suggest
from foldwise.core.own_code import resolve
from foldwise.core.params import CategoricalParams, CustomParams, FeatureParams
from foldwise.features.categories import target_encode
from foldwise.features.inputs import fit_encoder
from foldwise.features.rows import Rows
from foldwise.inference.recipe import Copy, Encoded, Recipe
from foldwise.inference.steps.custom import Custom, as_table, transformer_input
from foldwise.schema.columns import Column, Schema

MAX_OUTPUTS = 2000
_NO_LETTERS = FeatureParams(categorical=CategoricalParams(encoding="target"))


def custom_columns(params: FeatureParams, schema: Schema) -> list[str]:
    """The columns that the transformers are given. A mistake in naming either stops the run here."""
    allowed = [column.name for column in schema.features if not column.monotone]
    for name, block in params.custom.items():
        _make_transformer(name, block)
        if unfit := [column for column in block.columns if column not in allowed]:
            raise FoldwiseError(
                f"params.yaml: features.custom.{name}.columns names {unfit[0]!r}, which is not among the "
                f"features, or is monotone. {suggest(unfit[0], allowed)}"
            )
    return list(dict.fromkeys(column for block in params.custom.values() for column in block.columns))


def encode(rows: Rows, params: FeatureParams) -> list[Encoded]:
    return [_fit(rows, name, block) for name, block in params.custom.items()]


def _fit(rows: Rows, name: str, block: CustomParams) -> Encoded:
    from foldwise.features import skops_file  # skops and scikit-learn are slow to import

    transformer, inputs = _make_transformer(name, block), rows.encoder.inputs
    seeds = [
        key
        for key, value in transformer.get_params().items()
        if key.endswith("random_state") and value is None
    ]
    transformer.set_params(**dict.fromkeys(seeds, rows.seed))
    originals = {inputs[at].column: at for at in rows.encoder.of_kind("original")}
    columns = {column: originals[column] for column in block.columns}
    y = rows.y.copy() if rows.task.is_regression else rows.y.astype(np.intp)
    try:
        made = transformer.fit_transform(transformer_input(transformer, rows.matrix, columns), y)
        saved = skops_file.dump(transformer)
    except Exception as error:
        raise FoldwiseError(f"features.custom.{name} failed: {error!r}") from error
    shape = np.shape(made)
    if shape[:1] != (len(rows),) or np.prod(shape[1:]) > MAX_OUTPUTS:
        raise FoldwiseError(
            f"features.custom.{name} makes a table of shape {shape} from {len(rows):,} rows. It must keep "
            f"every row, and make at most {MAX_OUTPUTS:,} columns."
        )
    table = as_table(made)
    table.columns = [f"{name}: {title}" for title in _titles(table.columns.tolist())]
    kinds = [Column(title, "category" if kind == "str" else "number") for title, kind in table.dtypes.items()]
    encoder = fit_encoder(table, kinds, params=_NO_LETTERS)
    made = replace(rows, encoder=encoder, matrix=encoder.encode(table), has_scale=False)
    numbers = Copy(np.array(encoder.of_kind("number"), np.intp))
    labels = [target_encode(made, (at,)) for at in encoder.of_kind("category")]
    recipe = Recipe("custom", [numbers, *(step for step, _ in labels)], [])
    features = np.concatenate([numbers.apply(made.matrix), *(lines for _, lines in labels)])
    holds_rows = skops_file.holds_rows(saved, len(rows))
    return Custom(np.frombuffer(saved, np.uint8), columns, list(table), encoder, recipe, holds_rows), features


def _titles(labels: list[Any]) -> list[Any]:
    """A vectoriser names its columns after words, which may be rare, so only a DataFrame's names are kept."""
    is_named = all(isinstance(label, str) for label in labels) and len(set(labels)) == len(labels)
    return labels if is_named else list(range(1, len(labels) + 1))


def _make_transformer(name: str, block: CustomParams) -> Any:
    from sklearn.base import BaseEstimator, clone

    key = f"features.custom.{name}"
    found = resolve(block.transformer, f"{key}.transformer")
    try:
        transformer = (
            found(**block.params) if isinstance(found, type) else clone(found).set_params(**block.params)
        )
    except (TypeError, ValueError) as error:
        raise FoldwiseError(f"params.yaml: {key} cannot be made: {error}") from error
    if not (isinstance(transformer, BaseEstimator) and hasattr(transformer, "fit_transform")):
        raise FoldwiseError(
            f"params.yaml: {key}.transformer must extend scikit-learn's TransformerMixin and BaseEstimator."
        )
    return transformer
