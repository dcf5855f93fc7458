"""The HTML report, the model card, and the summary that ends a run."""
