"""The format that all tree models share, and its compiled predictor."""
