"""What a prediction costs, by a formula, so that sample sizes are the same on every machine."""

import numpy as np

from foldwise.inference.matrix import Input
from foldwise.inference.member import Member, Predictor
from foldwise.inference.predictors.kernel import KernelPredictor
from foldwise.inference.predictors.linear import LinearPredictor
from foldwise.inference.predictors.perceptrons import PerceptronPredictor
from foldwise.inference.predictors.trees import TreePredictor
from foldwise.inference.recipe import Recipe
from foldwise.inference.steps.neighbours import Neighbours
from foldwise.inference.steps.smooth import Smoother


def row_work(members: list[Member], inputs: list[Input], width: int) -> float:
    """About the seconds that one fold's fits take for one row, on one fast core."""
    fits = [member.fits[0] for member in members]
    recipes = {fit.recipe.key: fit.recipe for fit in fits}.values()
    nanoseconds = 4 * len(inputs) + (25 + 10 * len(fits)) * width
    nanoseconds += sum(_recipe_nanoseconds(recipe, inputs) for recipe in recipes)
    return 1e-9 * (nanoseconds + sum(_fit_nanoseconds(fit.predictor, len(inputs), width) for fit in fits))


def _recipe_nanoseconds(recipe: Recipe, inputs: list[Input]) -> int:
    features, texts = max(len(recipe.names(inputs)), len(inputs)), sum(i.kind == "text" for i in inputs)
    total = 3 * features * (1 + 2 * len(recipe.transforms)) + 30 * len(recipe.encoders) + 2000 * texts
    for step in recipe.transforms:
        if isinstance(step, Neighbours):
            coordinates, rows = step.cells[0].points.shape
            total += rows * (coordinates + 4 * len(step.statistics) + 30) // 25
        if isinstance(step, Smoother):
            total += sum(weights.size for weights in step.network.weights) // 25 + 500
    return total


def _fit_nanoseconds(predictor: Predictor, inputs: int, width: int) -> float:
    if isinstance(predictor, LinearPredictor):
        return len(predictor.coefficients) * (1 + 0.1 * width)
    if isinstance(predictor, KernelPredictor):
        return len(predictor.centres) * (10 + 0.1 * (predictor.centres.shape[1] + width))
    if isinstance(predictor, PerceptronPredictor):
        network = predictor.checkpoints[-1]
        units = sum(biases.size for biases in network.biases)
        return 0.04 * sum(weights.size for weights in network.weights) + 4 * units + 60 * len(network.knots)
    if not isinstance(predictor, TreePredictor):
        return 3000 + 20 * inputs * width**0.5
    trees = predictor.trees
    walking = 4 * np.log2(trees.sizes + 1.0).sum()
    return min(0.04 * len(trees.leaf), walking) + len(trees.sizes) * (0.6 + 0.2 * trees.values.shape[1])
