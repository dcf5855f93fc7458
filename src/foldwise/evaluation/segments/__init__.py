"""Scores on parts of the rows: by a column's values, where the model is weakest, and by protected group."""
