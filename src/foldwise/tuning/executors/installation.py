"""What must be the same on two machines for them to fit the same model."""

import hashlib
import sysconfig
from functools import cache
from pathlib import Path

import foldwise
from foldwise.core.versions import installed_versions

_LIBRARIES = ("numpy", "scipy", "numba", "scikit-learn", "lightgbm", "xgboost", "xgboost-cpu", "catboost")
_FITTING_CODE = ("booster", "core", "families", "features", "inference", "splitting", "tuning")


@cache
def describe_installation() -> dict[str, str]:
    """Versions by name. Ours ends in a hash of the source, since an edited copy keeps its number."""
    package = Path(foldwise.__file__).parent
    files = sorted(file for folder in _FITTING_CODE for file in (package / folder).rglob("*.py"))
    source = hashlib.sha256("".join(file.read_text(encoding="utf-8") for file in files).encode())
    ours = {
        "Python": sysconfig.get_python_version(),
        "foldwise": f"{foldwise.__version__}+{source.hexdigest()[:8]}",
    }
    return ours | installed_versions(_LIBRARIES)


def differences(theirs: dict[str, str], ours: dict[str, str]) -> str:
    """In words; empty if there are none. A library that only one side has is missed when it is used."""
    if "foldwise" not in theirs:
        return f"no foldwise, or an older one, where this machine has {ours['foldwise']}"
    return ", and ".join(
        f"{name} {theirs[name]} where this machine has {mine}"
        for name, mine in ours.items()
        if theirs.get(name, mine) != mine
    )
