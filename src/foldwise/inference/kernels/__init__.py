"""Compiled loops. Only these and `trees` need Numba, so they are imported when they are first used."""
