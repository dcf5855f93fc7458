"""Tuned, calibrated and reproducible models for tables."""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

# Imported on first use, so that a stage pays only for the libraries that it needs.
_HOMES = {
    "fit": "foldwise.api.fitting",
    "Result": "foldwise.api.result",
    "Classifier": "foldwise.api.estimators",
    "Regressor": "foldwise.api.estimators",
    "Model": "foldwise.inference.model",
    "load": "foldwise.inference.storage",
    "FoldwiseError": "foldwise.core.errors",
    "BoostingClassifier": "foldwise.booster.estimators",
    "BoostingRegressor": "foldwise.booster.estimators",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'foldwise' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
