"""Random inputs to check an export with. An input that a layer reads as indices, flags or boxes gets valid ones."""

from collections.abc import Mapping

import numpy as np

from .._definition import DeclaredLayer
from .._types import AnyArray, Array, Shape
from .deployment import Deployment

_REARRANGING = ("Concat", "Flatten", "Permute", "Reshape", "Slice", "Split", "Tile")


def _reader(blob: str, deployment: Deployment) -> tuple[DeclaredLayer, int] | None:
    """Returns the first layer that does more than rearrange the blob's values, and the index of that bottom."""
    rearranged = {blob}
    for layer in deployment.layers:
        for index, bottom in enumerate(layer.param.bottom):
            if bottom in rearranged and layer.param.type not in _REARRANGING:
                return layer, index
            if bottom in rearranged:
                rearranged.update(layer.param.top)
    return None


def _random_input(
    name: str, shapes: Mapping[str, Shape], deployment: Deployment, random: np.random.Generator
) -> AnyArray:
    shape = shapes[name]
    noise = np.asarray(random.random(shape))
    if not (reader := _reader(name, deployment)):
        return noise
    layer, index = reader
    first = shapes[layer.param.bottom[0]]
    match layer.param.type, index:
        case "Embed", 0:
            return random.integers(layer.param.embed_param.input_dim, size=shape)
        case "BatchReindex", 1:
            return random.integers(first[0], size=shape)
        case "Upsample", 1:
            return np.arange(noise.size).reshape(shape) % (first[2] * first[3])
        case ("LSTM" | "RNN", 1) | ("LSTMUnit", 2):
            return noise > 0.2
        case "Filter", _ if index == len(layer.param.top):
            return np.resize([1, 0], shape)
        case "Proposal", 2:
            stride = layer.param.proposal_param.feat_stride
            return np.resize([first[2] * stride, first[3] * stride, 1], shape)
        case "ROIPooling" | "ROIAlign", 1:
            fields = layer.param.roi_align_param if layer.param.type == "ROIAlign" else layer.param.roi_pooling_param
            boxes = noise.reshape(-1, 5)
            corners = np.sort(boxes[:, 1:].reshape(-1, 2, 2), axis=1) * (first[3], first[2]) / fields.spatial_scale
            return np.hstack([np.floor(boxes[:, :1] * first[0]), corners.reshape(-1, 4)]).reshape(shape)
    return noise


def make_samples(deployment: Deployment, shapes: Mapping[str, Shape], seed: int) -> dict[str, Array]:
    """Returns an array for each input. `shapes` has to hold the shapes of all blobs."""
    random = np.random.default_rng(seed)
    return {name: _random_input(name, shapes, deployment, random).astype(np.float32) for name in deployment.inputs}
