"""A model's inputs and outputs, as MLflow shows and enforces them."""

import pandas as pd
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, DataType, Schema
from mlflow.types.schema import AnyType

from foldwise.inference.model import Model
from foldwise.schema.related.tables import RelatedTables

_TYPES = {"f": DataType.double, "i": DataType.long, "b": DataType.boolean, "M": DataType.datetime}


def describe_signature(model: Model) -> ModelSignature:
    """The inputs have the type `any` and are optional, which leaves it to the model to check them.

    With stricter types MLflow would refuse rows that the model reads, such as whole numbers for a `double`.
    """
    needed = [column.name for column in model.schema.inputs]
    names = dict.fromkeys(
        [*needed, *(column.name for column in model.schema.with_role("identifier", "group"))]
    )
    inputs = [ColSpec(AnyType(), name, required=False) for name in names]
    table = model.predict_table(pd.DataFrame(columns=needed), related=RelatedTables.empty(model.schema))
    outputs = [ColSpec(_TYPES.get(table[name].dtype.kind, DataType.string), name) for name in table]
    # With named inputs, MLflow would let only one table through.
    return ModelSignature(None if model.schema.table_names else Schema([*inputs]), Schema([*outputs]))
