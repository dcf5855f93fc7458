"""How good a model is, how sure that is, and what it relies on."""
