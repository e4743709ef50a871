"""Reads ONNX. `source` loads a model and runs it, `patterns` finds our layers among its nodes, `translation` turns
each node into layers through the `operators`, and `check` compares the result."""
