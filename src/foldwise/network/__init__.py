"""Training our neural network, in Numba and BLAS. Its predictor is in `inference`."""
