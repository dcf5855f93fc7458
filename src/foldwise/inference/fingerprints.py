"""Telling whether a model has learnt from a row, without keeping the row."""

import numpy as np

from foldwise.inference.matrix import Matrix, value_bits

_MIXER = np.uint64(0x9E3779B97F4A7C15)


def fingerprints(matrix: Matrix) -> np.ndarray:
    """A 64-bit hash of each row's features. The target is left out, as it may be corrected later."""
    hashes = np.zeros(len(matrix), dtype=np.uint64)
    for index, line in enumerate(matrix.values):
        bits = (
            matrix.documents[index].sums()[line.astype(np.intp)]
            if index in matrix.documents
            else value_bits(line)
        )
        hashes = (hashes ^ bits) * _MIXER
        hashes ^= hashes >> np.uint64(29)
    return hashes
