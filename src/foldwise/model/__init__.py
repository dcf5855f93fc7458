"""The Model: weighted members, calibrator, threshold and intervals, saved as plain data."""
