"""A module for each check, named after it, with a function `run` from a Context to its findings."""
