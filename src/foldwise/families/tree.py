"""One CART tree, fitted by scikit-learn."""

from math import log2

from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from foldwise.booster.conversion import from_sklearn
from foldwise.families.base import Family, Job, Shape, with_every_class
from foldwise.inference.member import Hyperparameters
from foldwise.inference.predictors.trees import TreePredictor


class Tree(Family):
    """`ccp_alpha` is the price of a leaf in cost-complexity pruning. Regression splits on squared error."""

    share = 0.04
    least_trials = 6
    space = {
        "features": "plain",
        "criterion": ["gini", "entropy"],
        "max_depth": {"int": [2, 14]},
        "min_samples_leaf": {"log_int": [2, 100]},
        "ccp_alpha": {"log": [1e-5, 0.02]},
    }
    defaults = {"max_depth": 4, "min_samples_leaf": 20, "ccp_alpha": 0.001}
    starts = [
        {"criterion": "entropy", "max_depth": 8, "ccp_alpha": 0.003},
        {"max_depth": 14, "min_samples_leaf": 8, "ccp_alpha": 0.0001},
    ]

    def other_keys(self) -> list[str]:
        return list(DecisionTreeClassifier().get_params())

    def work(self, settings: Hyperparameters, shape: Shape) -> float:
        depth = min(settings["max_depth"] or shape.rows, log2(shape.rows + 2))
        return 3e-3 + 1e-9 * shape.rows * depth * shape.features * (30 + shape.outputs)

    def fit(self, job: Job) -> TreePredictor:
        settings: Hyperparameters = {"random_state": job.seed} | job.settings
        if job.task.is_regression:
            tree = DecisionTreeRegressor(**settings | {"criterion": "squared_error"})
        else:
            tree = DecisionTreeClassifier(**settings)
        return TreePredictor(from_sklearn([tree.fit(*with_every_class(job))]), "identity")


FAMILY = Tree()
