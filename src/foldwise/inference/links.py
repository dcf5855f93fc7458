"""From raw scores to predictions."""

import numpy as np


def softmax(raw: np.ndarray, axis: int) -> np.ndarray:
    powers = np.exp(raw - raw.max(axis=axis, keepdims=True))
    return powers / powers.sum(axis=axis, keepdims=True)


def inverse_link(link: str, raw: np.ndarray) -> np.ndarray:
    """Means or class probabilities, (rows, width), from raw scores, (rows, outputs)."""
    raw = raw.astype(np.float64, order="C", copy=False)
    if link == "identity":
        return raw
    if link == "log":
        return np.exp(np.minimum(raw, 700.0))
    if link == "logit":
        return 1 / (1 + np.exp(np.minimum(np.hstack([raw, -raw]), 700.0)))
    if link == "softmax":
        return softmax(raw, axis=1)
    raise ValueError(f"link={link!r} must be one of 'identity', 'log', 'logit' and 'softmax'")
