"""A model as a wheel that needs no foldwise, with a Dockerfile that serves it."""

import base64
import hashlib
import sys
import tempfile
import zipfile
from collections.abc import Sequence
from pathlib import Path
from string import Template
from typing import Any

from foldwise import __version__
from foldwise.core import archive
from foldwise.core.files import atomic, write_json, write_text
from foldwise.export.runtime import CSV_LIBRARIES, copy_runtime, requirements, without_row_hashes
from foldwise.inference.model import Model

NAME = "foldwise_model"
_EXTRAS = {"fast": ["numba"], "serve": ["numba", "starlette", "uvicorn", *CSV_LIBRARIES]}
_TEMPLATES = Path(__file__).with_name("templates")


def write_package(
    model: Model, provenance: dict[str, Any], trusted: Sequence[str], folder: Path
) -> list[Path]:
    """The files that it wrote. A wheel of an earlier model in `folder` is removed."""
    version = f"{__version__}+m{provenance['digest'][:12]}"
    wheel = folder / f"{NAME}-{version}-py3-none-any.whl"
    with tempfile.TemporaryDirectory() as temporary:
        package, about = Path(temporary, NAME), Path(temporary, f"{NAME}-{version}.dist-info")
        copy_runtime(package, also=["serving"])
        archive.save(without_row_hashes(model), package / "model")
        write_json(package / "provenance.json", provenance)
        write_text(package / "__init__.py", _filled("init.txt", trusted=repr(list(trusted))))
        write_text(package / "__main__.py", _filled("main.txt"))
        write_text(about / "METADATA", _metadata(model, version))
        write_text(about / "WHEEL", _filled("WHEEL"))
        _zip(Path(temporary), about / "RECORD", wheel)
    for earlier in set(folder.glob(f"{NAME}-*.whl")) - {wheel}:
        earlier.unlink()
    python = "{}.{}".format(*sys.version_info)
    write_text(folder / "requirements.txt", "\n".join([*requirements(model, _EXTRAS["serve"]), ""]))
    write_text(folder / "Dockerfile", _filled("Dockerfile", python=python, wheel=wheel.name, **provenance))
    return [wheel, folder / "Dockerfile", folder / "requirements.txt"]


def _filled(template: str, **values: Any) -> str:
    return Template((_TEMPLATES / template).read_text(encoding="utf-8")).substitute(values)


def _metadata(model: Model, version: str) -> str:
    """A library may be a later patch release than the one that the model was trained with."""
    needed = requirements(model)
    lines = [f"Requires-Dist: {pin.replace('==', '~=')}" for pin in needed]
    for extra, libraries in _EXTRAS.items():
        pins = (pin.replace("==", "~=") for pin in requirements(model, libraries) if pin not in needed)
        lines += [f"Provides-Extra: {extra}", *(f'Requires-Dist: {pin}; extra == "{extra}"' for pin in pins)]
    return _filled("METADATA", version=version, requirements="\n".join(lines))


def _zip(root: Path, record: Path, wheel: Path) -> None:
    """With no dates, so that the same model gives the same bytes."""
    files = {f.relative_to(root).as_posix(): f.read_bytes() for f in sorted(root.rglob("*")) if f.is_file()}
    lines = [
        f"{name},sha256={base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip('=')},"
        f"{len(content)}\n"
        for name, content in files.items()
    ]
    listed = record.relative_to(root).as_posix()
    files[listed] = "".join([*lines, f"{listed},,\n"]).encode()
    with atomic(wheel) as partial, zipfile.ZipFile(partial, "w") as zipped:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o100644 << 16
            zipped.writestr(entry, content, zipfile.ZIP_DEFLATED)
