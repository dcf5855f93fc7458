"""The plan: the test rows and the folds, with groups and time order."""
