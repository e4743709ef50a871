"""The heads of SSD and Faster R-CNN."""

import numpy as np

from ..._types import Message
from ..graph import Tensor
from .site import Site, converts
from .suppression import NO_SCORE, Rule, detections, keep_best, suppress, survivors


def corners_around(centres: Tensor, sizes: Tensor) -> Tensor:
    halves = sizes * 0.5
    return (centres - halves).op("Concat", centres + halves, axis=-1)


@converts("PriorBox")
def _prior_box(site: Site) -> Tensor:
    for bottom in site.bottoms:  # The boxes are constants only if these sizes are.
        for axis in range(2, bottom.rank):
            bottom.fixed(axis)
    return site.constant("priors", site.evaluate()[0])


def _decode(offsets: Tensor, priors: Tensor, fields: Message) -> Tensor:
    """The last two axes of the offsets are the priors and their four numbers."""
    boxes, variances = (part.reshape(-1, 4) for part in priors.split(2, axis=1))
    steps = offsets if fields.variance_encoded_in_target else offsets * variances
    code = fields.DESCRIPTOR.fields_by_name["code_type"].enum_type.values_by_number[fields.code_type].name
    if code == "CORNER":
        return boxes + steps
    low, high = boxes.split(2, axis=1)
    sizes = high - low
    if code == "CORNER_SIZE":
        return boxes + steps * sizes.op("Concat", sizes, axis=1)
    shifts, growths = steps.split(2, axis=-1)
    return corners_around((low + high) * 0.5 + shifts * sizes, growths.op("Exp") * sizes)


@converts("DetectionOutput")
def _detection_output(site: Site) -> Tensor:
    offsets, confidences, priors = site.bottoms[:3]
    fields = site.param.detection_output_param
    classes, nms, by_class = fields.num_classes, fields.nms_param, not fields.share_location
    offsets = offsets.reshape(0, -1, classes, 4).transpose(0, 2, 1, 3) if by_class else offsets.reshape(0, -1, 4)
    scores = confidences.reshape(0, -1, classes).transpose(0, 2, 1)
    if fields.background_label_id >= 0:
        scores += np.where(np.arange(classes) == fields.background_label_id, NO_SCORE, 0).reshape(-1, 1)
    rule = Rule(
        nms.nms_threshold,
        least_score=fields.confidence_threshold if fields.HasField("confidence_threshold") else NO_SCORE,
        most_ranked=nms.top_k if nms.HasField("top_k") and nms.top_k >= 0 else None,
        eta=nms.eta,
    )
    scores, boxes = suppress(scores, _decode(offsets, priors, fields), rule, by_class)
    return detections(keep_best(scores, fields.keep_top_k) if fields.keep_top_k >= 0 else scores, boxes)


@converts("Proposal")
def _proposal(site: Site) -> list[Tensor]:
    """Candidates run through rows, columns and anchors."""
    (objectness, offsets, image), fields = site.bottoms, site.param.proposal_param
    ratios = np.array(fields.ratio or [0.5, 1, 2])
    widths = np.round(fields.base_size / np.sqrt(ratios))
    shapes = np.stack([widths, np.round(widths * ratios)], axis=1)
    anchors = (shapes[:, None] * np.reshape(fields.scale or [8, 16, 32], (-1, 1))).reshape(-1, 2)
    cells = np.stack(np.meshgrid(np.arange(objectness.fixed(3)), np.arange(objectness.fixed(2))), axis=-1)
    centres = cells.reshape(-1, 1, 2) * fields.feat_stride + fields.base_size / 2

    shifts, growths = offsets.transpose(0, 2, 3, 1).reshape(-1, len(anchors), 4).split(2, axis=2)
    boxes = corners_around(shifts * anchors + centres, growths.op("Exp") * anchors).reshape(1, -1, 4)
    facts = image.reshape(-1)  # Its height, its width and its scale.
    boxes = boxes.op("Min", facts.op("Gather", [1, 0, 1, 0]) - 1.0).op("Max", 0.0)
    low, high = boxes.split(2, axis=2)
    is_large = (high - low + 1.0).reduce("Min", [2], keep=False) >= facts.op("Gather", 2) * float(fields.min_size)
    scores = is_large.where(objectness.split(2, axis=1)[1].transpose(0, 2, 3, 1).reshape(1, 1, -1), NO_SCORE)

    scores, boxes = suppress(scores, boxes, Rule(fields.nms_thresh, most_ranked=fields.pre_nms_topn or None, margin=1))
    lists, scores, boxes = survivors(scores, boxes)
    tops = [lists.cut([0], [1], [1]).op("Concat", boxes, axis=1), scores][: len(site.top_shapes)]
    return [top.cut([0], [fields.post_nms_topn], [0]) for top in tops] if fields.post_nms_topn else tops
