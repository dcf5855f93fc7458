"""A model for someone else to run: a package, an ONNX graph or an SQL query."""
