"""The layers that MXNet's symbols need."""

import numpy as np

from ..._types import Message
from ..graph import FLOAT, Tensor
from .converter import CaffeLayer, converts
from .detection import corners_around
from .nms import NO_SCORE, NmsOptions, suppress_in_order


@converts("BroadcastEltwise")
def _broadcast_eltwise(layer: CaffeLayer) -> Tensor:
    (a, b), fields = layer.bottoms, layer.param.eltwise_param
    return a * b if fields.operation == fields.PROD else a + b


@converts("ReshapeByCodes")
def _reshape_by_codes(layer: CaffeLayer) -> Tensor:
    """The library has applied the codes. One size of the top may vary, and ONNX infers that."""
    shape = layer.top_shapes[0]
    varying = shape.index(None) if None in shape else None
    return layer.x.reshape(*(-1 if axis == varying else layer.top_size(axis) for axis in range(len(shape))))


@converts("MultiBoxPrior")
def _multibox_prior(layer: CaffeLayer) -> Tensor:
    layer.top_size(1)  # The anchors are constants only if their number is.
    return layer.constant("anchors", layer.evaluate()[0])


def _decode(offsets: Tensor, anchors: Tensor, fields: Message) -> Tensor:
    variances = np.array(fields.variance or [0.1, 0.1, 0.2, 0.2])
    shifts, log_scales = (offsets.reshape(0, -1, 4) * variances).split(2, axis=2)
    low, high = anchors.reshape(-1, 4).split(2, axis=1)
    boxes = corners_around((low + high) * 0.5 + shifts * (high - low), log_scales.op("Exp") * (high - low))
    return boxes.op("Clip", 0.0, 1.0) if fields.clip else boxes


def _suppress(rows: Tensor, classes: int, anchors: int, fields: Message) -> Tensor:
    """Gives the class -1 to each of the sorted rows that is suppressed, or that comes after the first `nms_topk`."""
    count = min(fields.nms_topk, anchors) if fields.nms_topk > 0 else anchors
    labels, _, low, high = rows.slice([0], [count], [1]).split([1, 1, 2, 2], axis=2)
    labels = labels.transpose(0, 2, 1)
    enters = labels >= 0.0 if fields.force_suppress else labels.op("Equal", np.arange(float(classes)).reshape(-1, 1))
    ranks = enters.where(np.arange(count, 0, -1.0), NO_SCORE)
    # An overlap that equals MXNet's threshold suppresses too.
    options = NmsOptions(float(np.nextafter(np.float32(fields.nms_threshold), np.float32(0))))
    is_left = suppress_in_order(ranks, low, high, options).reduce("Max", [1]) > 0.0
    labels = is_left.where(labels, -1.0).op("Pad", [0] * 5 + [anchors - count], -1.0)
    return labels.transpose(0, 2, 1).op("Concat", rows.slice([1], [6], [2]), axis=2)


@converts("MultiBoxDetection")
def _multibox_detection(layer: CaffeLayer) -> Tensor:
    (probabilities, offsets, anchors), fields = layer.bottoms, layer.param.multibox_detection_param
    classes, count = probabilities.static_size(1) - 1, probabilities.static_size(2)
    objects = probabilities.slice([1], [classes + 1], [1]).transpose(0, 2, 1)
    scores, labels = objects.reduce("Max", [2]), objects.op("ArgMax", axis=2).cast(FLOAT)
    is_offered = scores >= float(fields.threshold)
    rows = is_offered.where(labels.op("Concat", scores, _decode(offsets, anchors, fields), axis=2), -1.0)
    suppresses = 0 < fields.nms_threshold <= 1
    keys = is_offered.where(scores if suppresses else 0.0, NO_SCORE)
    rows = rows.op("GatherND", layer.graph.multi_output_op(2, "TopK", keys, [count], axis=1)[1], batch_dims=1)
    return _suppress(rows, classes, count, fields) if suppresses else rows
