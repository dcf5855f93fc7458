"""Results as JSON can hold them."""

import math
from dataclasses import asdict, is_dataclass
from typing import Any

import numpy as np

Record = dict[str, Any]


def plain(value: Any) -> Any:
    """Arrays become lists, dataclasses dicts, and an undefined number None."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return plain(asdict(value)) if is_dataclass(value) and not isinstance(value, type) else value
