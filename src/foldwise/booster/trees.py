"""Pickles of the standalone booster from 0.1.0 look for `Trees` under this module's name."""

from foldwise.inference.trees.trees import Trees

__all__ = ["Trees"]
