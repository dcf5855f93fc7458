"""Finding a family by its name in params.yaml."""

from importlib import import_module

from foldwise.families.base import Family


def find_family(name: str, estimator: str | None = None) -> Family:
    """A family's module is imported only here, so that a stage loads no learner but its own."""
    if estimator is not None:
        return import_module("foldwise.families.estimator").family_of(estimator)
    return import_module(f"foldwise.families.{name}").FAMILY
