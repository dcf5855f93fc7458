"""Step 7: measure which columns matter, and how."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from foldwise.core.params import Params
from foldwise.core.seeds import generator
from foldwise.evaluation.plain import as_saved
from foldwise.evaluation.results import GLASS_BOX
from foldwise.features.rows import TrainingSet
from foldwise.inference.member import Fit
from foldwise.inference.model import Model
from foldwise.inspection.additive import glass_box
from foldwise.inspection.coefficients import coefficients
from foldwise.inspection.dependence import partial_dependence
from foldwise.inspection.importance import permutation_importance
from foldwise.inspection.perturbation import Perturber
from foldwise.inspection.results import Inspection
from foldwise.inspection.rules import rules
from foldwise.selection.selector import Validation
from foldwise.tuning.trial import Search

_SHARE = 0.05  # of the searches' work, but
_LEAST_WORK, _MOST_WORK = 0.6, 8.0
_MOST_ROWS, _MOST_CELLS = 200_000, 10_000_000  # from which the samples are drawn


@dataclass(frozen=True)
class Explained:
    inspection: Inspection

    @property
    def importance(self) -> pd.DataFrame:
        """A row for each column. Correlated columns share a group, and what shuffling them together costs."""
        importance = self.inspection.importance
        groups = {
            name: {"group": at + 1, "group_importance": group.importance, "group_spread": group.spread}
            for at, group in enumerate(importance.groups)
            for name in group.columns
        }
        rows = [vars(column) | groups.get(column.column, {}) for column in importance.columns]
        names = ["column", "importance", "spread", "measured", "group", "group_importance", "group_spread"]
        return pd.DataFrame(rows, columns=names).astype({"group": "Int64"})


def explain(
    training: TrainingSet,
    searches: list[Search],
    fits_of: Callable[[str], dict[int, list[Fit]]],
    model: Model,
    validation: Validation,
    params: Params,
) -> Explained:
    perturber = make_perturber(training, model, validation, params)
    searched = sum(trial.work for search in searches for trial in search.trials)
    work = float(np.clip(_SHARE * searched, _LEAST_WORK, _MOST_WORK))
    importance = permutation_importance(perturber, params.importance.repeats, 0.85 * work)
    leading = [each.column for each in importance.columns if each.measured and each.importance > 0]
    rows, schema = training.rows, model.schema
    # The best trial of each family that can be read, with its fits.
    best = {
        search.family: (search.best, fits_of(search.family)[search.best.number])
        for search in searches
        if search.family in ("linear", "tree", GLASS_BOX)
        and search.complete
        and not params.families[search.family].estimator
    }
    tree = best.get("tree")
    inspection = Inspection(
        importance=importance,
        dependence=partial_dependence(perturber, leading, schema, 0.15 * work),
        coefficients=coefficients(*best["linear"], rows, schema) if "linear" in best else None,
        rules=tree and rules(tree[0], tree[1][-1], rows.take(training.folds[-1].train), schema),
        glass_box=glass_box(*best[GLASS_BOX], rows, schema) if GLASS_BOX in best else None,
    )
    return Explained(as_saved(inspection))


def make_perturber(training: TrainingSet, model: Model, validation: Validation, params: Params) -> Perturber:
    usable = np.flatnonzero(training.rows.weights[validation.rows] > 0)
    most = min(_MOST_ROWS, _MOST_CELLS // len(training.rows.encoder.inputs))
    kept = np.sort(generator(training.rows.seed, "probe").permutation(usable)[:most])
    rows, members = training.rows.take(validation.rows[kept]), validation.fold_members or model.members
    return Perturber(rows, validation.folds[kept], members, model.postprocessor, params.compute.cores)
