"""Recipes: feature steps that are fitted inside each fold."""
