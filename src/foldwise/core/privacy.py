"""The rule for whatever is shared: a model, the report and MLflow hold statistics, never rows."""

FEWEST_ROWS = 5  # that a stored level, word or statistic rests on
