"""Where trials run, and where finished ones are kept."""
