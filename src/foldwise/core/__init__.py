"""What every other package shares: params, paths, errors, metrics and storage."""
