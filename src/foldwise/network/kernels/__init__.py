"""The compiled loops of the network. BLAS does the matrix products between them."""
