"""From the keywords of `fit` to the content of a params.yaml."""

from collections.abc import Mapping
from importlib.resources import files
from os import PathLike, fspath
from typing import Any

import joblib
import numpy as np
import pandas as pd
from ruamel.yaml import YAML

from foldwise.core.errors import FoldwiseError
from foldwise.core.own_code import name_of


def as_content(sections: Mapping[str, Any], path: str, target: Any) -> dict[str, Any]:
    """Functions, classes and transformers are replaced by names, as params.yaml would write them."""
    content = _plain({name: section for name, section in sections.items() if section is not None})
    data = content.setdefault("data", {})
    if not isinstance(data, dict) or data.keys() & {"path", "target"}:
        raise FoldwiseError("`data` takes a dict of that section's keys, other than `path` and `target`.")
    content["data"] = {"path": path, "target": _plain(target)} | data
    if "families" not in content:
        content["families"] = YAML(typ="safe").load(files("foldwise") / "template/params.yaml")["families"]
    return content


def take_related(content: dict[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """The related tables that are in memory. `content` is left with the paths of the others."""
    blocks, frames = content["data"].get("related"), dict(given)
    for name, block in blocks.items() if isinstance(blocks, dict) else ():
        if isinstance(block, dict) and (source := frames.pop(name, block.pop("path", None))) is not None:
            if isinstance(source, str | PathLike):
                block["path"] = fspath(source)
            else:
                frames[name] = source
    return frames


def _plain(value: Any, key: Any = None) -> Any:
    if isinstance(value, Mapping):
        return {_plain(name): _plain(item, name) for name, item in value.items()} | _unpacked(value)
    if isinstance(value, list | tuple | range | np.ndarray | pd.Index):
        return [_plain(item) for item in value]
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, PathLike):
        return fspath(value)
    if key in ("metric", "estimator", "transformer") and callable(value):
        return name_of(value)
    return value


def _unpacked(block: Mapping[Any, Any]) -> dict[str, Any]:
    """A transformer that is already made becomes its class and arguments, if those are plain values."""
    made: Any = block.get("transformer")
    if isinstance(made, type) or not hasattr(made, "get_params"):
        return {}
    arguments = made.get_params(deep=False) | block.get("params", {})
    if all(isinstance(value, str | int | float | None) for value in arguments.values()):
        return {"transformer": name_of(type(made)), "params": arguments}
    return {"transformer": name_of(made, f".<{joblib.hash(made)[:8]}>")}
