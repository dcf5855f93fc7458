"""A model that is ready for requests."""

from contextlib import suppress
from typing import Any

import pandas as pd

from foldwise.core.errors import FoldwiseError
from foldwise.inference.model import Model, records_of
from foldwise.schema.conform import conform_inputs
from foldwise.schema.reading import read_csv_body
from foldwise.schema.related.tables import RelatedTables
from foldwise.serving.bodies import check_size
from foldwise.serving.openapi import describe, example_row, render_page


class Served:
    """Making one imports and compiles all that a request needs, so that the first is as quick as any."""

    def __init__(self, model: Model, digest: str, tables: RelatedTables) -> None:
        self.model, self.digest, self._tables = model, digest, tables
        sample = model.profile.sample(64, seed=0)
        self.openapi = describe(model, digest, model.table(sample, model.values(sample)))
        self.page = render_page(self.openapi)
        row = example_row(model)
        with suppress(FoldwiseError):  # a made-up row may break the model's rules
            self.predict_records([row])
            self.predict_csv(pd.DataFrame([row]).to_csv(index=False).encode())

    def predict_records(self, records: list[dict[str, Any]]) -> list[dict[str, Any]]:
        if len(records) < 2:
            return [self.model.predict_row(record, related=self._tables) for record in records]
        return self._predict(conform_inputs(pd.DataFrame(records, dtype=object), self.model.schema).frame)

    def predict_csv(self, body: bytes) -> list[dict[str, Any]]:
        typed = read_csv_body(body, self.model.schema).frame
        check_size(*typed.shape)
        return self._predict(typed)

    def _predict(self, typed: pd.DataFrame) -> list[dict[str, Any]]:
        typed = self._tables.add_to(typed)
        return records_of(self.model.table(typed, self.model.values(typed)))
