"""Fitted learners as plain data. Predicting with these needs none of the libraries that fitted them."""

from dataclasses import dataclass

import numpy as np

from foldwise.core.stored import stored
from foldwise.inference.links import inverse_link
from foldwise.inference.trees.trees import Trees

stored("trees")(Trees)


@stored("tree predictor")
@dataclass(frozen=True)
class TreePredictor:
    trees: Trees
    link: str

    def predict(self, features: np.ndarray) -> np.ndarray:
        return inverse_link(self.link, self.trees.predict(features))

    def first(self, rounds: int) -> TreePredictor:
        return TreePredictor(self.trees.first(rounds), self.link)
