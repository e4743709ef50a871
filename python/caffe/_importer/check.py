"""Compares an imported net with ONNX Runtime."""

from collections.abc import Mapping

import numpy as np

from .._onnx.agreement import TOLERANCE, difference_from
from .._types import AnyArray
from ..error import Error
from ..net import Net
from .operators import Translation


def _run(net: Net, inputs: Mapping[str, AnyArray], expected: Mapping[str, AnyArray]) -> float:
    net.forward(None, None, None, **inputs)
    return max(difference_from(values, net.blobs[name].data) for name, values in expected.items())


def compare(translation: Translation, net: Net) -> float:
    """Returns the largest difference of an output. If that is too large, raises an Error about the first wrong node."""
    source = translation.source
    expected = {name: source.values[name] for name in source.outputs}
    for name, values in expected.items():
        if values.size and not np.isfinite(values).any():
            raise source.error(f'its output "{name}" has no finite value to compare; --nocheck imports it all the same')
    if (largest := _run(net, source.samples(), expected)) <= TOLERANCE:
        return largest
    last_tensors = {value.blob: name for name, value in translation.values.items()}  # Later ones overwrite a blob.
    for node in source.nodes:
        for name in node.outputs:
            value = translation.values.get(name)
            if not value or value.blob not in net.blobs or last_tensors[value.blob] != name:
                continue
            ours, theirs = net.blobs[value.blob].data, source.values[name]
            if ours.shape != value.stored_shape:
                raise source.error(f"it cannot be imported: its layer gives {ours.shape}, not {theirs.shape}", node)
            if (wrong := difference_from(theirs, ours.transpose(value.order))) > TOLERANCE:
                problem = f"its layer differs from ONNX Runtime by {wrong:.2g} of the largest value"
                raise source.error(f"{problem}; --nocheck writes the net all the same", node)
    raise source.error(f"the net differs from ONNX Runtime by {largest:.2g} of an output's largest value")


def takes_any_batch(translation: Translation, net: Net) -> bool:
    source = translation.source
    inputs = source.samples(batch_factor=2)
    try:
        return _run(net, inputs, source.run(source.outputs, inputs)) <= TOLERANCE
    except Error:
        return False
