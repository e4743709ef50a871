"""The heads of SSD and Faster R-CNN."""

import numpy as np

from ..._types import Message
from ..graph import Tensor
from .converter import CaffeLayer, converts
from .nms import NO_SCORE, NmsOptions, detections, keep_best, suppress, survivors


def corners_around(centres: Tensor, sizes: Tensor) -> Tensor:
    halves = sizes * 0.5
    return (centres - halves).op("Concat", centres + halves, axis=-1)


@converts("PriorBox")
def _prior_box(layer: CaffeLayer) -> Tensor:
    for bottom in layer.bottoms:  # The boxes are constants only if these sizes are.
        for axis in range(2, bottom.rank):
            bottom.static_size(axis)
    return layer.constant("priors", layer.evaluate()[0])


def _decode(offsets: Tensor, priors: Tensor, fields: Message) -> Tensor:
    """Applies the offsets to the priors, and returns corners. The offsets' last two axes are priors x 4."""
    boxes, variances = (part.reshape(-1, 4) for part in priors.split(2, axis=1))
    deltas = offsets if fields.variance_encoded_in_target else offsets * variances
    code = fields.DESCRIPTOR.fields_by_name["code_type"].enum_type.values_by_number[fields.code_type].name
    if code == "CORNER":
        return boxes + deltas
    low, high = boxes.split(2, axis=1)
    sizes = high - low
    if code == "CORNER_SIZE":
        return boxes + deltas * sizes.op("Concat", sizes, axis=1)
    shifts, log_scales = deltas.split(2, axis=-1)
    return corners_around((low + high) * 0.5 + shifts * sizes, log_scales.op("Exp") * sizes)


@converts("DetectionOutput")
def _detection_output(layer: CaffeLayer) -> Tensor:
    offsets, confidences, priors = layer.bottoms[:3]
    fields = layer.param.detection_output_param
    classes, nms, by_class = fields.num_classes, fields.nms_param, not fields.share_location
    offsets = offsets.reshape(0, -1, classes, 4).transpose(0, 2, 1, 3) if by_class else offsets.reshape(0, -1, 4)
    scores = confidences.reshape(0, -1, classes).transpose(0, 2, 1)
    if fields.background_label_id >= 0:
        scores += np.where(np.arange(classes) == fields.background_label_id, NO_SCORE, 0).reshape(-1, 1)
    options = NmsOptions(
        nms.nms_threshold,
        score_threshold=fields.confidence_threshold if fields.HasField("confidence_threshold") else NO_SCORE,
        top_k=nms.top_k if nms.HasField("top_k") and nms.top_k >= 0 else None,
        eta=nms.eta,
    )
    scores, boxes = suppress(scores, _decode(offsets, priors, fields), options, by_class)
    return detections(keep_best(scores, fields.keep_top_k) if fields.keep_top_k >= 0 else scores, boxes)


@converts("Proposal")
def _proposal(layer: CaffeLayer) -> list[Tensor]:
    """Converts Faster R-CNN's region proposal. Its candidates are ordered by row, then column, then anchor."""
    (objectness, offsets, image), fields = layer.bottoms, layer.param.proposal_param
    ratios = np.array(fields.ratio or [0.5, 1, 2])
    widths = np.round(fields.base_size / np.sqrt(ratios))
    shapes = np.stack([widths, np.round(widths * ratios)], axis=1)
    anchors = (shapes[:, None] * np.reshape(fields.scale or [8, 16, 32], (-1, 1))).reshape(-1, 2)
    cells = np.stack(np.meshgrid(np.arange(objectness.static_size(3)), np.arange(objectness.static_size(2))), axis=-1)
    centres = cells.reshape(-1, 1, 2) * fields.feat_stride + fields.base_size / 2

    shifts, log_scales = offsets.transpose(0, 2, 3, 1).reshape(-1, len(anchors), 4).split(2, axis=2)
    boxes = corners_around(shifts * anchors + centres, log_scales.op("Exp") * anchors).reshape(1, -1, 4)
    image_info = image.reshape(-1)  # This holds the image's height, width and scale.
    boxes = boxes.op("Min", image_info.op("Gather", [1, 0, 1, 0]) - 1.0).op("Max", 0.0)
    low, high = boxes.split(2, axis=2)
    is_large = (high - low + 1.0).reduce("Min", [2], keep=False) >= image_info.op("Gather", 2) * float(fields.min_size)
    scores = is_large.where(objectness.split(2, axis=1)[1].transpose(0, 2, 3, 1).reshape(1, 1, -1), NO_SCORE)

    scores, boxes = suppress(scores, boxes, NmsOptions(fields.nms_thresh, top_k=fields.pre_nms_topn or None, margin=1))
    images_and_classes, scores, boxes = survivors(scores, boxes)
    tops = [images_and_classes.slice([0], [1], [1]).op("Concat", boxes, axis=1), scores][: len(layer.top_shapes)]
    return [top.slice([0], [fields.post_nms_topn], [0]) for top in tops] if fields.post_nms_topn else tops
