"""Measures how far a net's results are from ONNX Runtime's, for the checks of export and import."""

import math

import numpy as np

from .._types import AnyArray

TOLERANCE = 1e-3  # `caffe check` has the same tolerance.


def difference_from(expected: AnyArray, actual: AnyArray) -> float:
    """Returns the largest difference, relative to the largest expected value.

    It is infinite if the shapes differ, or the places of the values that are not finite.
    """
    finite = np.isfinite(expected)
    if actual.shape != expected.shape or not np.array_equal(np.isfinite(actual), finite):
        return math.inf
    values = expected[finite].astype(np.float64)
    return float(np.abs(actual[finite] - values).max(initial=0) / np.abs(values).max(initial=1e-3))
