"""What every other package shares: params, errors, metrics and the saved format."""
