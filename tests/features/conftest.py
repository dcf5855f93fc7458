from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from foldwise.core.params import FeatureParams
from foldwise.core.task import Task
from foldwise.features.inputs import fit_encoder
from foldwise.features.rows import Rows
from foldwise.features.views import VIEWS
from foldwise.inference.recipe import Recipe
from foldwise.schema.columns import Column

KINDS = {"f": "number", "i": "number", "M": "date", "O": "category"}


@dataclass
class Fitted:
    """A view's features, as frames under their own names."""

    rows: Rows
    recipe: Recipe
    training: pd.DataFrame

    def apply(self, frame):
        return pd.DataFrame(self.recipe.apply(self.rows.encoder.encode(frame)), columns=self.training.columns)


@pytest.fixture
def fit():
    """Fits a view to a frame, whose column `note` is text. Other keywords are the keys of `features`."""

    def fit(view, frame, y, classes=(), groups=None, times=None, gap=0, weight=None, **features):
        kinds = {
            name: "text" if name == "note" else KINDS[dtype.kind] for name, dtype in frame.dtypes.items()
        }
        encoder = fit_encoder(
            frame, [Column(name, kind) for name, kind in kinds.items()], (), FeatureParams(**features)
        )
        task = Task({0: "regression", 2: "binary"}.get(len(classes), "multiclass"), classes)
        groups = np.arange(len(frame)) if groups is None else groups
        rows = Rows(encoder, task, encoder.encode(frame), np.asarray(y, float), weight, groups, times, gap)
        draft = VIEWS[view](rows, FeatureParams(**features))
        recipe = draft.recipe(view)
        return Fitted(rows, recipe, pd.DataFrame(draft.features.T, columns=recipe.names(encoder.inputs)))

    return fit
