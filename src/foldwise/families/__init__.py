"""Kinds of learner, one file each, with their recipes and search spaces."""
