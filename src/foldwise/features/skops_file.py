"""skops files that hold the same bytes for the same estimator."""

import json
from io import BytesIO
from pathlib import PurePath
from typing import Any
from zipfile import ZipFile, ZipInfo

import numpy as np
import skops.io

_SCHEMA = "schema.json"
_UNSHARED = ("JsonNode", "TupleNode")  # whether equal constants are one object is an accident


def dump(estimator: Any) -> bytes:
    """skops names objects by their addresses and dates its files. Number them in order instead."""
    numbers: dict[int, int] = {}
    names: dict[str, str] = {}

    def renumber(node: dict[str, Any]) -> dict[str, Any]:
        if "__loader__" not in node:
            return node
        if (address := node.pop("__id__", None)) and node["__loader__"] not in _UNSHARED:
            node["__id__"] = numbers.setdefault(address, len(numbers) + 1)
        if "file" in node:
            node["file"] = names.setdefault(node["file"], f"{len(names)}{PurePath(node['file']).suffix}")
        if node["__loader__"] == "SetNode":
            node["content"].sort(key=json.dumps)
        return node

    result = BytesIO()
    with ZipFile(BytesIO(skops.io.dumps(estimator))) as source, ZipFile(result, "w") as target:
        target.writestr(ZipInfo(_SCHEMA), json.dumps(json.loads(source.read(_SCHEMA), object_hook=renumber)))
        for old, new in names.items():
            content = source.read(old)
            target.writestr(ZipInfo(new), _with_zero_padding(content) if new.endswith(".npy") else content)
    return result.getvalue()


def holds_rows(saved: bytes, rows: int, features: np.ndarray | None = None) -> bool:
    """Whether a saved array has a line for each training row or, as support vectors do, starts with one."""
    with ZipFile(BytesIO(saved)) as archive:
        arrays = (
            np.load(BytesIO(archive.read(name))) for name in archive.namelist() if name.endswith(".npy")
        )
        return any(
            len(array) == rows
            or (
                features is not None
                and array.shape[1] == features.shape[1]
                and (features == array[0]).all(axis=1).any()
            )
            for array in arrays
            if array.ndim == 2 and array.size
        )


def _with_zero_padding(content: bytes) -> bytes:
    """The gaps between a record's fields, as in a tree's nodes, hold whatever was in memory."""
    array = np.load(BytesIO(content))
    if not array.dtype.names:
        return content
    clean, result = np.zeros(array.shape, array.dtype), BytesIO()
    for name in array.dtype.names:
        clean[name] = array[name]
    np.save(result, clean)
    return result.getvalue()
