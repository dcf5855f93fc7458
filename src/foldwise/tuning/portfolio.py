"""The settings that families try first. benchmarks/portfolio.py writes this file."""

PORTFOLIO: dict[str, dict[str, list[tuple]]] = {}
