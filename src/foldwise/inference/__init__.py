"""Everything that a saved model needs to predict. It imports no training code."""
