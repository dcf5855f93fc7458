"""Random numbers that depend on what they are for, never on when or where they are drawn."""

import hashlib

import numpy as np


def derive_seed(*purpose: str | int) -> int:
    """A 31-bit seed, which every learner accepts, from parts such as (seed, family, trial, fold)."""
    return int.from_bytes(hashlib.sha256("/".join(map(str, purpose)).encode()).digest()[:4]) >> 1


def generator(*purpose: str | int) -> np.random.Generator:
    return np.random.default_rng(derive_seed(*purpose))
