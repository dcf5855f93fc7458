"""Which of our files, and which libraries, a stage's code comes from."""

import hashlib
import re
from functools import cache
from pathlib import Path

from foldwise.core.versions import installed_versions

_SOURCE = Path(__file__).parents[2]
_IMPORT = re.compile(r"^ *(?:from ([\w.]+) import (\([^)]*\)|.*)|import ([\w.]+))", re.MULTILINE)
# These decide when and where a stage runs, never what it makes.
_PLUMBING = {"foldwise.stages.stamps", "foldwise.tuning.cluster"}
_LIBRARIES = {
    "numpy": ["numpy"], "scipy": ["scipy"], "numba": ["numba"], "pandas": ["pandas"], "pyarrow": ["pyarrow"],
    "sklearn": ["scikit-learn"], "lightgbm": ["lightgbm"], "xgboost": ["xgboost-cpu", "xgboost"],
    "catboost": ["catboost"], "optuna": ["optuna"], "matplotlib": ["matplotlib"],
}  # fmt: skip


def describe_code(modules: list[str]) -> dict[str, str]:
    """A hash of every file of ours that the modules import, and the versions of the libraries that matter."""
    found, waiting = set(), list(modules)
    while waiting:
        module = waiting.pop()
        if module not in found and module not in _PLUMBING:
            found.add(module)
            waiting += _read(module)[1]
    source = hashlib.sha256(b"".join(_read(module)[0] for module in sorted(found))).hexdigest()
    tops = {module.partition(".")[0] for module in found}
    libraries = [name for top in sorted(tops & _LIBRARIES.keys()) for name in _LIBRARIES[top]]
    return {"source": source} | installed_versions(libraries)


@cache
def _read(module: str) -> tuple[bytes, list[str]]:
    """A module's hash and imports; nothing if it is not ours. Templates count with code that names them."""
    path = _SOURCE / f"{module.replace('.', '/')}.py"
    if not module.startswith("foldwise.") or not path.is_file():
        return b"", []
    text = path.read_text(encoding="utf-8")
    imports = []
    for package, names, plain in _IMPORT.findall(text):
        imports += [plain or package, *(f"{package}.{name}" for name in re.findall(r"\w+", names))]
    templates = sorted((path.parent / "templates").rglob("*.*")) if "templates" in text else []
    content = "".join([text, *(template.read_text(encoding="utf-8") for template in templates)])
    return hashlib.sha256(content.encode()).digest(), imports
