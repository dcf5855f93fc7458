"""Dataclasses and arrays as plain data: a folder with a JSON manifest and one file of raw arrays.

Loading builds only the classes marked `@stored`, so it never runs code from the files. The arrays' file
is named after its content and the manifest is written last, so a save replaces an earlier one atomically.
"""

import dataclasses
import hashlib
import json
import math
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from foldwise.core.errors import FoldwiseError
from foldwise.core.files import atomic, read_json, write_text
from foldwise.core.stored import CLASSES, SAVED_NAMES, TAGS

FORMAT = 2
MANIFEST = "manifest.json"
_ALIGNMENT = 16


def save(content: Any, folder: Path) -> None:
    packer = _Packer()
    tree = packer.pack(content)
    arrays = _arrays_name(packer.hash)
    with atomic(folder / arrays) as partial, partial.open("wb") as file:
        file.writelines(packer.pieces)
    manifest = {"format": FORMAT, "digest": _digest(tree, arrays), "arrays": arrays, "content": tree}
    write_text(folder / MANIFEST, json.dumps(manifest, separators=(",", ":")))
    _remove_stale(folder, arrays)


def copy(source: Path, folder: Path) -> None:
    """Replace what `folder` holds, as atomically as a save."""
    arrays = read_json(source / MANIFEST)["arrays"]
    for name in (arrays, MANIFEST):
        with atomic(folder / name) as partial:
            shutil.copyfile(source / name, partial)
    _remove_stale(folder, arrays)


def load[T](folder: Path, kind: type[T], is_mapped: bool = False) -> T:
    """Mapped arrays stay on disk until they are read, and processes share them."""
    with _opened(folder) as manifest:
        try:
            blob, checksum = _read_arrays(folder / Path(manifest["arrays"]).name, is_mapped)
        except FileNotFoundError:
            if saved_digest(folder) == manifest["digest"]:
                raise
            return load(folder, kind, is_mapped)  # a save has just replaced it
        if manifest["arrays"] != _arrays_name(checksum):
            raise ValueError("the arrays do not match their checksum")
        content = _unpack(manifest["content"], blob)
    if not isinstance(content, kind):
        raise FoldwiseError(f"{folder} holds a {type(content).__name__}, not a {kind.__name__}.")
    return content


def load_field(folder: Path, name: str) -> Any:
    """One field of a saved dataclass, which must hold no arrays. The rest is left unread."""
    with _opened(folder) as manifest:
        return _unpack(manifest["content"][name], np.empty(0, np.uint8))


def saved_tag(folder: Path) -> str:
    """What kind of dataclass a folder holds."""
    with _opened(folder) as manifest:
        return manifest["content"]["$"]


def digest(content: Any) -> str:
    """A name for the content: equal content has an equal digest, in any process."""
    packer = _Packer()
    tree = packer.pack(content)
    return _digest(tree, _arrays_name(packer.hash))


def saved_digest(folder: Path) -> str:
    """The `digest` of a saved folder's content, read from its manifest."""
    return read_json(folder / MANIFEST)["digest"]


def _read_arrays(path: Path, is_mapped: bool) -> tuple[np.ndarray, Any]:
    if not is_mapped:
        blob = np.fromfile(path, dtype=np.uint8)
        return blob, hashlib.sha256(blob.data)
    with path.open("rb") as file:
        checksum = hashlib.file_digest(file, "sha256")  # not through the map, which would fill memory
        return np.memmap(file, mode="c"), checksum


def _digest(tree: Any, arrays: str) -> str:
    return hashlib.sha256(json.dumps([tree, arrays]).encode()).hexdigest()[:32]


def _arrays_name(content_hash: Any) -> str:
    return f"arrays-{content_hash.hexdigest()}.bin"


def _remove_stale(folder: Path, arrays: str) -> None:
    for stale in [*folder.glob("arrays-*.bin"), *folder.glob(".*.partial.*")]:
        if stale.name != arrays:
            stale.unlink(missing_ok=True)


@contextmanager
def _opened(folder: Path) -> Iterator[dict[str, Any]]:
    """Yield the checked manifest. What goes wrong in reading on is reported as damage too."""
    if not (folder / MANIFEST).is_file():
        raise FoldwiseError(f"{folder} has no {MANIFEST}. Run `dvc repro`, or check the path.")
    try:
        manifest = read_json(folder / MANIFEST)
        if manifest["format"] > FORMAT:
            raise FoldwiseError(
                f"{folder} was saved by a newer foldwise (format {manifest['format']}; this one reads up "
                f"to {FORMAT}). Upgrade foldwise."
            )
        if manifest["digest"] != _digest(manifest["content"], manifest["arrays"]):
            raise ValueError("the manifest does not match its checksum")
        yield manifest
    except FoldwiseError:
        raise
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise FoldwiseError(f"{folder} is damaged ({error}). Restore it, or run `dvc repro`.") from error


class _Packer:
    """Turns content into a JSON tree, and collects the bytes of each distinct array once."""

    def __init__(self) -> None:
        self.pieces: list[Any] = []
        self.hash = hashlib.sha256()
        self._offsets: dict[bytes, int] = {}
        self._size = 0

    def pack(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and not math.isfinite(value):
            return {"$": "float", "value": str(value)}
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, list):
            return [self.pack(item) for item in value]
        if isinstance(value, tuple):
            return {"$": "tuple", "items": self.pack(list(value))}
        if isinstance(value, dict):
            return {"$": "dict", "keys": self.pack(list(value)), "values": self.pack(list(value.values()))}
        if isinstance(value, np.ndarray):
            return {"$": "array", "type": value.dtype.str, "shape": value.shape, "at": self._place(value)}
        names, saved = [field.name for field in dataclasses.fields(value)], SAVED_NAMES[type(value)]
        return {"$": TAGS[type(value)]} | {saved.get(n, n): self.pack(getattr(value, n)) for n in names}

    def _place(self, array: np.ndarray) -> int:
        data = np.ascontiguousarray(array).reshape(-1).view(np.uint8).data
        key = hashlib.sha256(data).digest()
        if key not in self._offsets:
            self._offsets[key] = self._size
            for piece in (data, bytes(-len(data) % _ALIGNMENT)):
                self.pieces.append(piece)
                self.hash.update(piece)
                self._size += len(piece)
        return self._offsets[key]


def _unpack(node: Any, blob: np.ndarray) -> Any:
    if isinstance(node, list):
        return [_unpack(item, blob) for item in node]
    if not isinstance(node, dict):
        return node
    fields = {name: _unpack(value, blob) for name, value in node.items() if name != "$"}
    match node["$"]:
        case "float":
            return float(fields["value"])
        case "tuple":
            return tuple(fields["items"])
        case "dict":
            return dict(zip(fields["keys"], fields["values"], strict=True))
        case "array":
            shape = fields["shape"]
            return np.frombuffer(blob.data, fields["type"], math.prod(shape), fields["at"]).reshape(shape)
    if node["$"] not in CLASSES:
        raise FoldwiseError(
            f"The saved files hold a {node['$']!r}, which this foldwise does not know. Upgrade foldwise."
        )
    kind = CLASSES[node["$"]]
    own = {saved: name for name, saved in SAVED_NAMES[kind].items()}
    return kind(**{own.get(name, name): value for name, value in fields.items()})
