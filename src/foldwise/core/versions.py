"""Which releases of the libraries are installed."""

from collections.abc import Iterable
from functools import cache
from importlib.metadata import PackageNotFoundError, version

# Those whose release can change a result, by the name that imports them.
LIBRARIES = {
    name: [name]
    for name in (
        "numpy",
        "scipy",
        "numba",
        "pandas",
        "pyarrow",
        "duckdb",
        "lightgbm",
        "catboost",
        "optuna",
        "matplotlib",
    )
} | {"sklearn": ["scikit-learn"], "xgboost": ["xgboost-cpu", "xgboost"]}


def installed_versions(libraries: Iterable[str]) -> dict[str, str]:
    """By name, without those that are missing."""
    return {name: found for name in libraries if (found := _version(name))}


@cache
def _version(library: str) -> str | None:
    try:
        return version(library)
    except PackageNotFoundError:
        return None
