"""A model as one ONNX graph, in standard operators."""
