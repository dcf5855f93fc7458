"""A model on new rows: drift, scores and the promotion gate."""
