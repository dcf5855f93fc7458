"""Finding a family by its name in params.yaml."""

from importlib import import_module
from importlib.resources import files
from typing import TYPE_CHECKING

from foldwise.core.modules import module_names

if TYPE_CHECKING:
    from foldwise.families.base import Family


def family_names() -> list[str]:
    """The modules that define a `FAMILY`."""
    sources = {name: files(__package__) / f"{name}.py" for name in module_names(__package__)}
    return [name for name, source in sources.items() if "\nFAMILY = " in source.read_text(encoding="utf-8")]


def find_family(name: str, estimator: str | None = None) -> Family:
    """A family's module is imported only here, so that a stage loads no learner but its own."""
    if estimator is not None:
        return import_module("foldwise.families.estimator").family_of(estimator)
    return import_module(f"foldwise.families.{name}").FAMILY
