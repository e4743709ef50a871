"""Runs an export in ONNX Runtime. Importing this skips a test file if ONNX Runtime is missing."""

import numpy as np
import pytest

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")


class Runtime:
    """Carries states from one run to the next, as a net does."""

    def __init__(self, file="net.onnx"):
        onnx.checker.check_model(str(file), full_check=True)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        self.session = onnxruntime.InferenceSession(str(file), options, providers=["CPUExecutionProvider"])
        self.inputs = [entry.name for entry in self.session.get_inputs()]
        self.outputs = [entry.name for entry in self.session.get_outputs()]
        self.states = {}

    def __call__(self, **arrays):
        inputs = {name: np.asarray(arrays[name], np.float32) for name in self.inputs}
        outputs = dict(zip(self.outputs, self.session.run(None, inputs | self.states), strict=True))
        self.states = {
            entry.name: outputs[f"{entry.name}_next"] for entry in self.session.get_overridable_initializers()
        }
        return outputs


def assert_agree(actual, expected, tolerance=1e-4):
    """Compares with a tolerance that is relative to the largest value, as the conformance cases do."""
    assert actual.shape == expected.shape
    assert np.abs(actual - expected).max(initial=0) <= tolerance * np.abs(expected).max(initial=1e-3)
