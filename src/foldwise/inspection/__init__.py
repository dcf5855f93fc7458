"""What a model relies on: importance, dependence, coefficients and rules."""
