"""Cross-validated search over one family's hyperparameters."""
