"""Exports to ONNX: `deployment` chooses the layers, `translation` converts them, and `check` compares the result."""
