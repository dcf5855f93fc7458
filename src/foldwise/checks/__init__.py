"""The checks of the data before training."""
