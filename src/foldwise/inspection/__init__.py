"""What a model relies on: importance, dependence, the readable families, and its worst rows."""
