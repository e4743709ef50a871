"""YOLO's heads. Their channels run through the anchors, then x, y, width, height, objectness and the classes."""

import numpy as np

from ..graph import Tensor
from .detection import corners_around
from .site import Site, converts
from .suppression import Rule, detections, suppress


def _by_anchor(x: Tensor, classes: int) -> Tensor:
    return x.reshape(0, x.fixed(1) // (5 + classes), 5 + classes, x.fixed(2) * x.fixed(3))


@converts("Region")
def _region(site: Site) -> Tensor:
    x, fields = site.x, site.param.region_param
    centres, sizes, objectness, classes = _by_anchor(x, fields.classes).split([2, 2, 1, fields.classes], axis=2)
    classes = classes.op("Softmax", axis=2) if fields.softmax else classes
    return centres.op("Sigmoid").op("Concat", sizes, objectness.op("Sigmoid"), classes, axis=2).reshape(0, *x.sizes(1))


@converts("Yolo")
def _yolo(site: Site) -> Tensor:
    x, fields = site.x, site.param.yolo_param
    centres, sizes, scores = _by_anchor(x, fields.classes).split([2, 2, 1 + fields.classes], axis=2)
    if not fields.new_coords:
        centres, scores = centres.op("Sigmoid"), scores.op("Sigmoid")
    centres = centres.affine(fields.scale_x_y, (1 - fields.scale_x_y) / 2)
    return centres.op("Concat", sizes, scores, axis=2).reshape(0, *x.sizes(1))


@converts("YoloBoxes")
def _yolo_boxes(site: Site) -> list[Tensor]:
    x, is_region = site.x, site.param.HasField("region_param")
    fields = site.param.region_param if is_region else site.param.yolo_param
    grid = np.array([x.fixed(3), x.fixed(2)], np.float32)
    anchors = np.array(fields.anchors, np.float32).reshape(-1, 1, 2)
    if not is_region and fields.mask:
        anchors = anchors[list(fields.mask)]
    unit = site.bottoms[-1]  # Anchors are in a Region's cells, or in the pixels of a Yolo's net.
    cells = np.stack(np.meshgrid(np.arange(grid[0]), np.arange(grid[1])), axis=-1).reshape(-1, 2)

    entries = _by_anchor(x, fields.classes).transpose(0, 1, 3, 2)
    centres, sizes, objectness, classes = entries.split([2, 2, 1, fields.classes], axis=3)
    factors = sizes * sizes * 4.0 if not is_region and fields.new_coords else sizes.op("Exp")
    boxes = corners_around((centres + cells) / grid, factors * (anchors / (unit.fixed(3), unit.fixed(2))))
    return [boxes.reshape(0, -1, 4), (objectness * classes).reshape(0, -1, fields.classes)]


@converts("YoloDetectionOutput")
def _yolo_detection_output(site: Site) -> Tensor:
    (boxes, scores), fields = site.bottoms, site.param.detection_output_param
    use = site.param.yolo_param.detection
    rule = Rule(
        fields.nms_param.nms_threshold,
        least_score=fields.confidence_threshold,
        distance_power=use.beta_nms if use.overlap == use.DIOU else None,
    )
    return detections(*suppress(scores.transpose(0, 2, 1), boxes, rule))
