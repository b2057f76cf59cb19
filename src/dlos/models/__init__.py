"""The encoder: its files, its ONNX graph, its input and the verifiers built on it."""
