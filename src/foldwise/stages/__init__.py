"""The DVC stages. Each loads a step's inputs, calls it, and saves its output."""
