"""The textbook comparison: library defaults under five unshuffled stratified folds.

The data is Wolberg, Street and Mangasarian's Wisconsin diagnostic set, which comes with scikit-learn.
"""

import pandas as pd
from pipeline import leaderboard
from sklearn.datasets import load_breast_cancer

HUNDRED_ROUNDS = {"rounds": 100, "early_stopping": False, "learning_rate": 0.1}
UNPRUNED = {"min_samples_leaf": 1, "random_state": 0}
FAMILIES = {
    "tree": {"space": UNPRUNED | {"max_depth": [None, 3], "ccp_alpha": 0.0}},
    "forest": {"space": UNPRUNED | {"n_estimators": 100, "max_features": "sqrt"}},
    "hist_boosting": {
        "space": HUNDRED_ROUNDS | {"max_leaf_nodes": 31, "l2_regularization": 0.0, "max_features": 1.0}
    },
    "linear": {"space": {"features": "scaled", "alpha": 1.0}},
    "booster": {"space": HUNDRED_ROUNDS},
}


def accuracies() -> pd.Series:
    frame = load_breast_cancer(as_frame=True).frame.rename(columns={"target": "y"})
    trials = leaderboard(frame, FAMILIES, split={"test_size": 0, "folds": 5, "shuffle": False})
    names = trials["family"].mask(trials["max_depth"] == 3, "tree of depth 3")
    return trials["accuracy"].set_axis(names).sort_values()


if __name__ == "__main__":
    print(accuracies().map("{:.1%}".format).to_string())
