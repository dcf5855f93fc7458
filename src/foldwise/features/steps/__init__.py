"""Feature steps that every view takes. Each has `encode(rows, params)`, and the folder is their list."""
