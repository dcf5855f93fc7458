"""Fitted feature steps, as plain data."""
