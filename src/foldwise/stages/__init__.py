"""The DVC stages. Each loads a step's inputs, calls it, and saves its output."""

STAGES = ("check", "ingest", "split", "tune", "train", "evaluate", "persist", "explain", "report", "track")
