"""Packages whose modules are their list, so that adding one touches one file."""

from importlib import import_module
from importlib.resources import files
from types import ModuleType


def module_names(package: str) -> list[str]:
    """Without importing them."""
    names = (file.name.removesuffix(".py") for file in files(package).iterdir() if file.name.endswith(".py"))
    return sorted(name for name in names if not name.startswith("_"))


def import_all(package: str) -> list[ModuleType]:
    return [import_module(f"{package}.{name}") for name in module_names(package)]
