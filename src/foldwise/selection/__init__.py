"""From trials to a model: ensembling, calibration, thresholds and intervals."""
