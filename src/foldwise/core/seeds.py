"""Random numbers that depend on what they are for, never on when or where they are drawn."""

import hashlib

import numpy as np


def derive_seed(*purpose: str | int) -> int:
    """A 31-bit seed, which every learner accepts, from parts such as (seed, family, trial, fold)."""
    return int.from_bytes(hashlib.sha256("/".join(map(str, purpose)).encode()).digest()[:4]) >> 1


def generator(*purpose: str | int) -> np.random.Generator:
    return np.random.default_rng(derive_seed(*purpose))


def draw_by_weight(weight: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """Positions, in order. Each row is drawn as often as its weight asks, to within one."""
    totals = np.cumsum(weight)
    return totals.searchsorted((np.arange(size) + rng.random()) * totals[-1] / size, side="right")
